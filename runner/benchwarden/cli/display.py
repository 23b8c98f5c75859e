"""A run on the screen: a bar on a terminal, plain lines elsewhere."""

import sys
import textwrap
import time
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Self

from rich.console import Console, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.spinner import Spinner
from rich.table import Table
from rich.text import Text

from benchwarden.pipeline.verdict import subject
from benchwarden.result.model import MetricValue, Result, SampleCounts
from benchwarden.result.state import State
from benchwarden.words import counted, duration, figure, listing, printable

SHOWN_VALUES = 24
_STYLES = {
    State.PASSED: "bold green",
    State.FAILED: "bold red",
    State.INCONCLUSIVE: "bold blue",
    State.BUILD_FAILED: "bold magenta",
    State.SCRIPT_FAILED: "bold magenta",
    State.ERROR: "bold dark_orange",
    State.RUNNING: "bold yellow",
}


class Display:
    def __init__(self, clock: Callable[[], float] = time.monotonic):
        self._console = Console(force_terminal=sys.stdout.isatty(), soft_wrap=True)
        self._live = Live(console=self._console, transient=True, refresh_per_second=4)
        self._clock = clock
        self._batch: tuple[str, int] | None = None
        self._began = self._next_line = 0.0
        self._ended_before = 0

    def __enter__(self) -> Self:
        if self._console.is_interactive:
            self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._live.stop()

    def step(self, test: str, doing: str) -> None:
        self._say(f"{test}: {doing}")
        self._live.update(Spinner("dots"))

    def samples(self, test: str, counts: SampleCounts) -> None:
        now, ended = self._clock(), counts.done + counts.failed
        if self._batch != (test, counts.planned):
            self._batch, self._ended_before = (test, counts.planned), ended
            self._began = self._next_line = now
        line = f"{test}: {ended:,} of {counted(counts.planned, 'sample')}"
        line += f", {counts.failed:,} failed" if counts.failed else ""
        if self._ended_before < ended < counts.planned:
            pace = (now - self._began) / (ended - self._ended_before)
            line += f", about {duration(pace * (counts.planned - ended))} left"
        if self._console.is_interactive:
            self._live.update(_bar(line, ended, counts.planned))
        elif now >= self._next_line:
            self._say(line)
            # Rarer as it goes on, so that days of running make a log that can be read.
            self._next_line = now + min(max(5, (now - self._began) / 2), 600)

    def finished(self, result: Result) -> None:
        self._live.update("")
        for warning in result.warnings:
            self._say(f"{result.test}: warning: {warning}", "yellow")
        self._say(
            f"{result.test}: {result.state}. {result.reason}", _STYLES.get(result.state, "bold")
        )
        values = sorted(result.metrics, key=lambda value: value.passed is not False)[:SHOWN_VALUES]
        width = max((len(subject(value)) for value in values), default=0)
        for value in values:
            line = f"  {subject(value):<{width}}  {_against_cutoff(value)}"
            self._say(line, "red" if value.passed is False else "")
        if hidden := len(result.metrics) - len(values):
            self._say(f"  and {hidden:,} more on the page")
        self._show_failure(result)

    def close_run(self, results: Sequence[Result], page: Path) -> None:
        if len(results) > 1:
            states = Counter(sorted((result.state for result in results), key=lambda s: s.rank))
            self._say(", ".join(f"{count} {state}" for state, count in states.items()), "bold")
        self._say(f"Open the page: {page}")

    def _show_failure(self, result: Result) -> None:
        if result.unexpected_passes:
            fixed = counted(len(result.unexpected_passes), "target")
            self._say(f"  {fixed} in expected_failures passed: {listing(result.unexpected_passes)}")
        sample = next((each for each in result.failed_samples if not each.expected), None)
        if sample:
            self._say(
                f"  sample {sample.sample} of {sample.target} failed, with seed {sample.seed}:"
            )
        if failure := result.failed_step or sample:
            self._say(
                textwrap.indent(f"$ {failure.command.strip()}\n{failure.log}".rstrip(), "  | ")
            )

    def _say(self, line: str, style: str = "") -> None:
        self._console.print(Text(printable(line), style))


def _bar(line: str, ended: int, planned: int) -> RenderableType:
    row = Table.grid(padding=(0, 1))
    row.add_row(ProgressBar(planned, ended, width=24), Text(printable(line)))
    return row


def _against_cutoff(value: MetricValue) -> str:
    if value.value is None:
        return f"no value: {value.problem}"
    sides = (("at least", value.at_least), ("at most", value.at_most))
    bounds = [f"{side} {figure(bound, value.value)}" for side, bound in sides if bound is not None]
    outcome = {True: "ok", False: "MISSED", None: ""}[value.passed]
    outcome += " in the second draw" if value.stochastic else ", as allowed" * value.excused
    return f"{figure(value.value, value.cutoff):>10}  {', '.join(bounds):<16}  {outcome}".rstrip()
