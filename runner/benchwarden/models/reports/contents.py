"""The results as text: on the screen, as the hub's JSON, as Markdown and as a sample's rows."""

import json
import sys
import textwrap
from collections.abc import Iterator
from itertools import groupby

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from benchwarden.definitions.model.checks import CheckRow, CheckStatus, ModelCheck
from benchwarden.definitions.model.request import Level
from benchwarden.models.checks import CheckResult, CheckResults
from benchwarden.models.log import for_terminal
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
_COLOURS = {CheckStatus.PASSED: "green", CheckStatus.FAILED: "red", CheckStatus.WARNING: "yellow"}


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


def show(id: str, level: Level, results: CheckResults) -> None:
    # In a log, a reason stays on one line, where it can be searched for.
    console = Console(width=None if sys.stdout.isatty() else 100_000, emoji=False, highlight=False)
    with console.capture() as captured:
        for group, found in results.by_group().items():
            titles = Column(group.title, width=min(40, console.width // 3), overflow="fold")
            statuses = Column("Outcome", width=max(map(len, CheckStatus)))
            details = Column("Details", overflow="fold")
            table = Table(titles, statuses, details, box=None, pad_edge=False)
            for title, result in titled_results(found):
                table.add_row(_text(title), *_cells(result))
            console.print("", table)
            for log in dict.fromkeys(result.log for result in found.values() if result.log):
                console.print(_text(textwrap.indent(log, "  | ", lambda _: True)), soft_wrap=True)
        style = "bold green" if results.are_ok(*results) else "bold red"
        console.line()
        console.print(_text(verdict(id, level, results), style), soft_wrap=True)
    # Rich pads each line to the longest of its table.
    print("\n".join(line.rstrip() for line in captured.get().splitlines()))


def _cells(result: CheckResult) -> tuple[Text, Text]:
    status = result.status.upper() if result.status is CheckStatus.FAILED else result.status.value
    details = f"{result.reason}\nFix: {result.fix}" if result.fix else result.reason
    return Text(status, _COLOURS.get(result.status, "")), _text(details)


def _text(text: str, style: str = "") -> Text:
    return Text(for_terminal(text), style)
