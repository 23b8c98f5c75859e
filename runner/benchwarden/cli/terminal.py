"""Printing lines and tables in which users' text stays text."""

import os
import sys
from collections.abc import Sequence
from contextlib import suppress

from rich.cells import cell_len
from rich.console import Console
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
        """Rich would exit."""
        self.quiet = True
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())

    def say(self, line: str, style: str = "") -> None:
        self._write(Text(printable(line), style))

    def table(self, lines: Sequence[Sequence[str]], styles: Sequence[str | Sequence[str]]) -> None:
        """A header and rows, aligned and never cut. Each row has a style, or one for each cell."""
        if not styles:
            return
        cells = [[printable(one_line(cell, 300)) for cell in line] for line in lines]
        widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
        for line, given in zip(cells, ["bold", *styles], strict=True):
            each = [given] * len(line) if isinstance(given, str) else given
            row = Text()
            for cell, width, cell_style in zip(line, widths, each, strict=True):
                row.append("  ").append(cell + " " * (width - cell_len(cell)), cell_style)
            row.rstrip()
            self._write(row)

    def _write(self, text: Text) -> None:
        # A closed terminal or pipe must not end a run of days.
        with suppress(OSError):
            self.print(text)
