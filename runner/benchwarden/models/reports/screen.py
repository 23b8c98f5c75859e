"""The results on the screen: a table for each group of checks, and the verdict.

The tables are laid out here, since Rich would add a seventh to the time of `--inspect`.
"""

import os
import shutil
import sys
import textwrap
from itertools import zip_longest

from typer import style

from benchwarden.definitions.model.checks import CheckStatus
from benchwarden.definitions.model.request import Level
from benchwarden.models.checks import CheckResults
from benchwarden.models.log import for_terminal
from benchwarden.models.reports.contents import titled_results, verdict

_COLOURS = {CheckStatus.PASSED: "green", CheckStatus.FAILED: "red", CheckStatus.WARNING: "yellow"}
_STATUS_WIDTH = max(map(len, CheckStatus))


def show(id: str, level: Level, results: CheckResults) -> None:
    for group, found in results.by_group().items():
        print("\n" + _styled(_row(group.title, "Outcome", "Details"), bold=True))
        for title, result in titled_results(found):
            status = result.status.upper() if result.status is CheckStatus.FAILED else result.status
            details = f"{result.reason}\nFix: {result.fix}" if result.fix else result.reason
            print(_row(title, status, details, _COLOURS.get(result.status)))
        for log in dict.fromkeys(result.log for result in found.values() if result.log):
            print(for_terminal(textwrap.indent(log, "  | ", lambda _: True)))
    colour = "green" if results.are_ok(*results) else "red"
    print("\n" + _styled(for_terminal(verdict(id, level, results)), colour, bold=True))


def _row(title: str, status: str, details: str, colour: str | None = None) -> str:
    # In a log, a reason stays on one line, where it can be searched for.
    width = max(30, shutil.get_terminal_size().columns) if sys.stdout.isatty() else 100_000
    left = min(40, width // 3)
    lines = zip_longest(
        _wrapped(title, left),
        [_styled(status.ljust(_STATUS_WIDTH), colour)],
        _wrapped(details, width - left - _STATUS_WIDTH - 4),
        fillvalue="",
    )
    return "\n".join(f"{a:{left}}  {b:{_STATUS_WIDTH}}  {c}".rstrip() for a, b, c in lines)


def _wrapped(text: str, width: int) -> list[str]:
    wrapper = textwrap.TextWrapper(width, break_on_hyphens=False)
    # Wrapping could put a workflow command at the start of a line, so each is escaped afterwards.
    return [for_terminal(part) for line in text.split("\n") for part in wrapper.wrap(line)]


def _styled(text: str, colour: str | None = None, bold: bool | None = None) -> str:
    is_plain = not sys.stdout.isatty() or os.getenv("NO_COLOR") or os.getenv("TERM") == "dumb"
    return text if is_plain else style(text, fg=colour, bold=bold)
