"""The table of the files that differ, as plain text for every report."""

from collections.abc import Iterator

from benchwarden.result.file_phrases import file_subject
from benchwarden.result.files import FileCheck, FileComparison
from benchwarden.words import counted, listing

ROWS = 30


def header(files: FileComparison) -> list[str]:
    sides = dict.fromkeys(each.against for each in files.checks[:ROWS])
    earlier = " or ".join(sides).capitalize()
    return ["File", "Outcome", "Worst value", earlier, "Head", "Differ", "Tolerance that passes"]


def rows(files: FileComparison) -> list[list[str]]:
    return list(map(_row, files.checks[:ROWS]))


def remarks(files: FileComparison) -> Iterator[str]:
    listed = sum(each.outcome != "unmatched" for each in files.checks)
    yield f"{files.compared - listed:,} of {counted(files.compared, 'file')} agree."
    if more := len(files.checks[ROWS:]):
        yield f"result.json lists {counted(more, 'more file')}."
    if any(each.head or each.base for each in files.checks):
        yield "The result's folder files/ has the files that differ."


def _row(check: FileCheck) -> list[str]:
    found, worst = check.difference, check.difference.worst
    outcome: str = check.outcome
    if check.outcome == "changed" and not (check.head and check.base):
        outcome = "new" if check.head else "missing"
    if found.problems:
        outcome += f": {listing(found.problems, limit=3)}"
    values = [worst.place, worst.base, worst.head] if worst else [""] * 3
    count = f"{found.differing:,} of {found.compared:,}" if worst else ""
    count += f", in {listing(found.variables)}" if found.variables[1:] else ""
    return [file_subject(check), outcome, *values, count, found.passing_tolerance or ""]
