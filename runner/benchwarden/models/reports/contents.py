"""The findings as files: the hub's JSON report, Markdown, and a table for a test directory."""

import json
from collections.abc import Iterator
from itertools import groupby

from benchwarden.definitions.model.checks import CheckStatus, Level
from benchwarden.models.checks import CheckResult, CheckResults, ModelCheck
from benchwarden.words import counted, listing

_IN_JSON = {
    CheckStatus.PASSED: True,
    CheckStatus.FAILED: False,
    CheckStatus.NOT_RUN: False,
    CheckStatus.WARNING: "warning",
    CheckStatus.ABSENT: "not present",
    CheckStatus.SKIPPED: "~ SKIPPED",
}
_MAX_TITLES = 6


def as_json(results: CheckResults) -> str:
    sections = {
        group.section: {
            check.key: _IN_JSON[result.status] if result.value is None else result.value
            for check, result in found.items()
        }
        for group, found in results.by_group().items()
    }
    return json.dumps(sections, indent=2) + "\n"


def as_table(results: CheckResults) -> str:
    """A row for each check, which the metrics of `model:` read."""
    rows = [
        {
            "group": group.metric,
            "check": check.key,
            "outcome": result.status,
            "value": str(result.value) if isinstance(result.value, float) else "-",
            "details": " ".join(f"{result.reason} {result.fix}".split()) or "-",
        }
        for group, found in results.by_group().items()
        for check, result in found.items()
    ]
    return json.dumps(rows)


def as_markdown(results: CheckResults) -> str:
    """What needs a look, and the measurements."""
    from benchwarden.report import markup

    rows, logs = [], []
    for found in results.by_group().values():
        for title, result in merged(found):
            if result.fix or result.value is not None:
                cells = (title, result.status, result.reason.replace("\n", "; "), result.fix)
                rows.append([markup.text(cell, limit=2000) for cell in cells])
            if result.log:
                logs += [f"{markup.text(title)}:", markup.code_block(result.log)]
    return "\n\n".join([markup.table(["Check", "Outcome", "Reason", "Mend"], rows), *logs]) + "\n"


def merged(found: dict[ModelCheck, CheckResult]) -> Iterator[tuple[str, CheckResult]]:
    """Each title with its finding. Neighbours that went wrong in the same way share a line."""
    for result, checks in groupby(found, key=found.__getitem__):
        titles = [check.title for check in checks]
        if result.status not in (CheckStatus.PASSED, CheckStatus.ABSENT):
            yield listing(titles, _MAX_TITLES), result
        else:
            yield from ((title, result) for title in titles)


def verdict(id: str, level: Level, results: CheckResults) -> str:
    failed, warned = results.having(CheckStatus.FAILED), results.having(CheckStatus.WARNING)
    if results.are_ok(*results):
        passed = counted(len(results.having(CheckStatus.PASSED)), "check")
        text = f"{id} passed at the level {level}: {passed} passed."
        text += " The model was not run; --surface runs it." * (level is Level.INSPECT)
    else:
        text = f"{id} failed at the level {level}: {listing((each.key for each in failed), 12)}."
    if cut_off := results.having(CheckStatus.NOT_RUN):
        text += f" {counted(len(cut_off), 'check')} could not run."
    if warned:
        text += f" {counted(len(warned), 'warning')}: {listing(each.key for each in warned)}."
    return text
