"""The findings on the screen: a table for each group of checks.

Laid out by hand, since Rich would add a fifth to the time of `--inspect`.
"""

import shutil
import sys
import textwrap
from collections.abc import Iterator
from itertools import zip_longest

import typer

from benchwarden.definitions.model_levels import Outcome
from benchwarden.models.findings import Finding, Findings
from benchwarden.models.masking import mask
from benchwarden.models.report import merged
from benchwarden.words import printable

_OUTCOME_WIDTH = max(map(len, Outcome))
_TITLE_WIDTH = 40
_NARROWEST_DETAILS = 27
_COLOURS = {Outcome.PASSED: "green", Outcome.FAILED: "red", Outcome.WARNING: "yellow"}


def say(text: str) -> None:
    print(_safe(mask(text)), flush=True)


def show(findings: Findings, verdict: str) -> None:
    # In a log, a reason stays on one line, where it can be searched for.
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else 100_000
    left = max(12, min(_TITLE_WIDTH, width - _OUTCOME_WIDTH - _NARROWEST_DETAILS - 4))
    right = max(20, width - left - _OUTCOME_WIDTH - 4)
    lines = []
    for group, found in findings.by_group().items():
        header = f"{group.title:<{left}}  {'Outcome':<{_OUTCOME_WIDTH}}  Details"
        lines += ["", typer.style(header, bold=True), "-" * min(width, 100)]
        for title, finding in merged(found):
            lines += _row(title, finding, left, right)
        for log in dict.fromkeys(finding.log for finding in found.values() if finding.log):
            lines.append(textwrap.indent(_safe(log), "  | ", lambda _: True))
    colour = "green" if findings.hold(*findings) else "red"
    typer.echo("\n".join([*lines, "", typer.style(_safe(verdict), colour, bold=True)]))


def _row(title: str, finding: Finding, left: int, right: int) -> Iterator[str]:
    outcome = finding.outcome
    word = f"{outcome.upper() if outcome is Outcome.FAILED else outcome:<{_OUTCOME_WIDTH}}"
    said = finding.reason.splitlines() + [f"Mend: {finding.mend}"] * bool(finding.mend)
    details = [_safe(line) for each in said for line in textwrap.wrap(each, right)]
    styled = [typer.style(word, _COLOURS.get(outcome))]
    for name, middle, detail in zip_longest(textwrap.wrap(title, left), styled, details):
        yield f"{_safe(name or ''):<{left}}  {middle or ' ' * len(word)}  {detail or ''}".rstrip()


def _safe(text: str) -> str:
    encoding = sys.stdout.encoding or "utf-8"
    return printable(text).encode(encoding, "replace").decode(encoding)
