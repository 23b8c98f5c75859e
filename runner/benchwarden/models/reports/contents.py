"""The results as text: the hub's JSON report, Markdown, a sample's rows and the verdict."""

import json
from collections.abc import Iterator
from itertools import groupby

from benchwarden.definitions.model.checks import CheckRow, CheckStatus, ModelCheck
from benchwarden.definitions.model.request import Level
from benchwarden.models.checks import CheckResult, CheckResults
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
    """Write a row for each check, which the metrics of `model:` read."""
    rows = []
    for group, found in results.by_group().items():
        for check, result in found.items():
            value = str(result.value) if isinstance(result.value, float) else "-"
            details = " ".join(f"{result.reason} {result.fix}".split()) or "-"
            rows.append(CheckRow(group.metric, check.key, result.status, value, details))
    return json.dumps([row._asdict() for row in rows])


def as_markdown(results: CheckResults) -> str:
    """List the failures, the warnings and the measurements."""
    from benchwarden.report import markup

    rows, logs = [], []
    for found in results.by_group().values():
        for title, result in titled_results(found):
            if result.fix or result.value is not None:
                cells = (title, result.status, result.reason.replace("\n", "; "), result.fix)
                rows.append([markup.text(cell, limit=2000) for cell in cells])
            if result.log:
                logs += [f"{markup.text(title)}:", markup.code_block(result.log)]
    return "\n\n".join([markup.table(["Check", "Outcome", "Reason", "Fix"], rows), *logs]) + "\n"


def titled_results(found: dict[ModelCheck, CheckResult]) -> Iterator[tuple[str, CheckResult]]:
    """Yield each title with its result. Neighbours that went wrong in the same way share a line."""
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
        if level is Level.INSPECT:
            text += " The model was not run; --surface runs it."
    else:
        text = f"{id} failed at the level {level}: {listing((each.key for each in failed), 12)}."
    if not_run := results.having(CheckStatus.NOT_RUN):
        text += f" {counted(len(not_run), 'check')} could not run."
    if warned:
        text += f" {counted(len(warned), 'warning')}: {listing(each.key for each in warned)}."
    return text
