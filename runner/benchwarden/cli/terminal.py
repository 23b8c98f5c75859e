"""Prints lines and tables. Markup and control characters in users' text have no effect."""

import os
import sys
from collections.abc import Sequence
from contextlib import suppress

from rich.console import Console
from rich.table import Table
from rich.text import Text

from benchwarden.report.markup import one_line
from benchwarden.report.styles import StatusStyle
from benchwarden.words import printable

_STYLES = {"grey": "", "white": "", "orange": "dark_orange"}


def style(status: StatusStyle | None = None) -> str:
    return _STYLES.get(status.colour.name, status.colour.name) if status else ""


class Terminal(Console):
    def __init__(self) -> None:
        super().__init__(force_terminal=sys.stdout.isatty(), soft_wrap=True)

    def on_broken_pipe(self) -> None:
        """Go on silently, where Rich would exit."""
        self.quiet = True
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())

    def say(self, line: str, style: str = "") -> None:
        self._write(Text(printable(line), style))

    def table(self, lines: Sequence[Sequence[str]], styles: Sequence[str | Sequence[str]]) -> None:
        """Print a header and rows. Each row has one style, or one for each of its cells."""
        if not styles:
            return
        table = Table(box=None, padding=(0, 0, 0, 2), show_header=False)
        for line, given in zip(lines, ["bold", *styles], strict=True):
            cell_styles = [given] * len(line) if isinstance(given, str) else given
            cells = (printable(one_line(cell, 300)) for cell in line)
            table.add_row(*map(Text, cells, cell_styles))
        # With unlimited width, Rich never wraps or cuts a number to fit the terminal.
        for segments in self.render_lines(table, self.options.update_width(sys.maxsize), pad=False):
            row = Text.assemble(*((each.text, each.style or "") for each in segments))
            row.rstrip()
            self._write(row)

    def _write(self, text: Text) -> None:
        # A closed terminal or pipe must not end a run that takes days.
        with suppress(OSError):
            self.print(text)
