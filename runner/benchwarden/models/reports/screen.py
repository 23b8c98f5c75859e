"""The results on the screen: a table for each group of checks, and the verdict."""

import sys
import textwrap

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from benchwarden.definitions.model.checks import CheckStatus
from benchwarden.definitions.model.request import Level
from benchwarden.models.checks import CheckResult, CheckResults
from benchwarden.models.log import for_terminal
from benchwarden.models.reports.contents import titled_results, verdict

_COLOURS = {CheckStatus.PASSED: "green", CheckStatus.FAILED: "red", CheckStatus.WARNING: "yellow"}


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
