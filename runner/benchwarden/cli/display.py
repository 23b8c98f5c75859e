"""A run on the screen: a bar on a terminal, plain lines elsewhere."""

import os
import sys
import textwrap
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.spinner import Spinner
from rich.table import Table
from rich.text import Text

from benchwarden.pipeline.verdict import subject
from benchwarden.report.states import Outcome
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


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """Rich would exit."""
        self.quiet = True
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


@dataclass
class _Batch:
    planned: int
    ended_before: int
    began: float
    next_line: float


class Display:
    def __init__(self, clock: Callable[[], float] = time.monotonic):
        self._console = _Console(force_terminal=sys.stdout.isatty(), soft_wrap=True)
        self._live = Live(console=self._console, transient=True, refresh_per_second=4)
        self._clock = clock
        self._batches: dict[str, _Batch] = {}
        self._bars: dict[str, RenderableType] = {}

    def __enter__(self) -> Self:
        if self._console.is_interactive:
            self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(OSError):
            self._live.stop()

    def step(self, test: str, doing: str) -> None:
        self._say(f"{test}: {doing}")
        self._show(test, Spinner("dots", Text(printable(test))))

    def note(self, text: str) -> None:
        self._say(text, "yellow")

    def samples(self, test: str, counts: SampleCounts) -> None:
        now, ended = self._clock(), counts.done + counts.failed
        batch = self._batches.get(test)
        if batch is None or batch.planned != counts.planned:
            batch = self._batches[test] = _Batch(counts.planned, ended, began=now, next_line=now)
        line = f"{test}: {ended:,} of {counted(counts.planned, 'sample')}"
        line += f", {counts.failed:,} failed" if counts.failed else ""
        if batch.ended_before < ended < counts.planned:
            pace = (now - batch.began) / (ended - batch.ended_before)
            line += f", about {duration(pace * (counts.planned - ended))} left"
        if self._console.is_interactive:
            self._show(test, _bar(line, ended, counts.planned))
        elif now >= batch.next_line:
            self._say(line)
            # Rarer as it goes on, so that days of running make a log that can be read.
            batch.next_line = now + min(max(5, (now - batch.began) / 2), 600)

    def finished(self, result: Result) -> None:
        self._show(result.test, None)
        for warning in result.warnings:
            self._say(f"{result.test}: warning: {warning}", "yellow")
        self._say(
            f"{result.test}: {result.state}. {result.reason}", _STYLES.get(result.state, "bold")
        )
        values = sorted(result.metrics, key=Outcome.of)[:SHOWN_VALUES]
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

    def _show(self, test: str, bar: RenderableType | None) -> None:
        self._bars = {name: each for name, each in (self._bars | {test: bar}).items() if each}
        self._live.update(Group(*self._bars.values()))

    def _say(self, line: str, style: str = "") -> None:
        # A closed terminal or pipe must not end a run of days.
        with suppress(OSError):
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
