"""The findings as files: the hub's JSON report, Markdown, and a table for a test directory."""

import json
from collections.abc import Iterator
from itertools import groupby

from benchwarden.definitions.model_levels import Level, Outcome
from benchwarden.models.findings import Check, Finding, Findings
from benchwarden.words import counted, listing

_IN_JSON = {
    Outcome.PASSED: True,
    Outcome.FAILED: False,
    Outcome.CUT_OFF: False,
    Outcome.WARNING: "warning",
    Outcome.ABSENT: "not present",
    Outcome.SKIPPED: "~ SKIPPED",
}
_MOST_TITLES = 6


def as_json(findings: Findings) -> str:
    sections = {
        group.section: {
            check.key: _IN_JSON[finding.outcome] if finding.value is None else finding.value
            for check, finding in found.items()
        }
        for group, found in findings.by_group().items()
    }
    return json.dumps(sections, indent=2) + "\n"


def as_table(findings: Findings) -> str:
    """A row for each check, which the metrics of `model:` read."""
    rows = [
        {
            "group": group.metric,
            "check": check.key,
            "outcome": finding.outcome,
            "value": str(finding.value) if isinstance(finding.value, float) else "-",
            "details": " ".join(f"{finding.reason} {finding.mend}".split()) or "-",
        }
        for group, found in findings.by_group().items()
        for check, finding in found.items()
    ]
    return json.dumps(rows)


def as_markdown(findings: Findings) -> str:
    """What needs a look, and the measurements."""
    from benchwarden.report import markup

    rows, logs = [], []
    for found in findings.by_group().values():
        for title, finding in merged(found):
            if finding.mend or finding.value is not None:
                cells = (title, finding.outcome, finding.reason.replace("\n", "; "), finding.mend)
                rows.append([markup.text(cell, limit=2000) for cell in cells])
            if finding.log:
                logs += [f"{markup.text(title)}:", markup.code_block(finding.log)]
    return "\n\n".join([markup.table(["Check", "Outcome", "Reason", "Mend"], rows), *logs]) + "\n"


def merged(found: dict[Check, Finding]) -> Iterator[tuple[str, Finding]]:
    """Each title with its finding. Neighbours that went wrong in the same way share a line."""
    for finding, checks in groupby(found, key=found.__getitem__):
        titles = [check.title for check in checks]
        if finding.outcome not in (Outcome.PASSED, Outcome.ABSENT):
            yield listing(titles, _MOST_TITLES), finding
        else:
            yield from ((title, finding) for title in titles)


def verdict(id: str, level: Level, findings: Findings) -> str:
    failed, warned = findings.having(Outcome.FAILED), findings.having(Outcome.WARNING)
    if findings.hold(*findings):
        passed = counted(len(findings.having(Outcome.PASSED)), "check")
        said = f"{id} passed at the level {level}: {passed} passed."
        said += " The model was not run; --surface runs it." * (level is Level.INSPECT)
    else:
        said = f"{id} failed at the level {level}: {listing((each.key for each in failed), 12)}."
    if cut_off := findings.having(Outcome.CUT_OFF):
        said += f" {counted(len(cut_off), 'check')} could not run."
    if warned:
        said += f" {counted(len(warned), 'warning')}: {listing(each.key for each in warned)}."
    return said
