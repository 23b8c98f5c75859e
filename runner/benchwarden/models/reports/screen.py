"""The findings on the screen: a table for each group of checks.

Laid out by hand, since Rich would add a fifth to the time of `--inspect`.
"""

import shutil
import sys
import textwrap
from collections.abc import Iterator
from itertools import zip_longest

import typer

from benchwarden.definitions.model.checks import CheckStatus
from benchwarden.models.checks import CheckResult, CheckResults
from benchwarden.models.masking import mask
from benchwarden.models.reports.contents import merged
from benchwarden.words import printable

_OUTCOME_WIDTH = max(map(len, CheckStatus))
_TITLE_WIDTH = 40
_NARROWEST_DETAILS = 27
_COLOURS = {CheckStatus.PASSED: "green", CheckStatus.FAILED: "red", CheckStatus.WARNING: "yellow"}


def say(text: str) -> None:
    print(_safe(mask(text)), flush=True)


def show(results: CheckResults, verdict: str) -> None:
    # In a log, a reason stays on one line, where it can be searched for.
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else 100_000
    left = max(12, min(_TITLE_WIDTH, width - _OUTCOME_WIDTH - _NARROWEST_DETAILS - 4))
    right = max(20, width - left - _OUTCOME_WIDTH - 4)
    lines = []
    for group, found in results.by_group().items():
        header = f"{group.title:<{left}}  {'Outcome':<{_OUTCOME_WIDTH}}  Details"
        lines += ["", typer.style(header, bold=True), "-" * min(width, 100)]
        for title, result in merged(found):
            lines += _row(title, result, left, right)
        for log in dict.fromkeys(result.log for result in found.values() if result.log):
            lines.append(textwrap.indent(_safe(log), "  | ", lambda _: True))
    colour = "green" if results.are_ok(*results) else "red"
    typer.echo("\n".join([*lines, "", typer.style(_safe(verdict), colour, bold=True)]))


def _row(title: str, result: CheckResult, left: int, right: int) -> Iterator[str]:
    status = result.status
    word = f"{status.upper() if status is CheckStatus.FAILED else status:<{_OUTCOME_WIDTH}}"
    text = result.reason.splitlines() + [f"Mend: {result.fix}"] * bool(result.fix)
    details = [_safe(line) for each in text for line in textwrap.wrap(each, right)]
    styled = [typer.style(word, _COLOURS.get(status))]
    for name, middle, detail in zip_longest(textwrap.wrap(title, left), styled, details):
        yield f"{_safe(name or ''):<{left}}  {middle or ' ' * len(word)}  {detail or ''}".rstrip()


def _safe(text: str) -> str:
    encoding = sys.stdout.encoding or "utf-8"
    return printable(text).encode(encoding, "replace").decode(encoding)
