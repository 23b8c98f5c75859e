"""Shows a run's progress and results: with bars on a terminal, and as plain lines elsewhere."""

import textwrap
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Self

from rich.console import Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.spinner import Spinner
from rich.table import Table
from rich.text import Text

from benchwarden.cli.terminal import Terminal, style
from benchwarden.report import behaviour, bisections, changes, comparisons, failures
from benchwarden.report.highlights import Highlights, comparison_highlights, highlights
from benchwarden.report.styles import CHANGE_STYLES, OUTCOME_STYLES, style_of
from benchwarden.report.text import beginning
from benchwarden.report.verdicts import listed_values, split_reason
from benchwarden.result.comparison import Comparison, DefinitionEdits
from benchwarden.result.model import Bisection, FailureCause, MetricValue, Result, SampleCounts
from benchwarden.result.phrases import beside_reference, noisy_figure, remarks_on, subject
from benchwarden.result.state import Outcome
from benchwarden.words import counted, duration, figure, listing, printable, sample_name

_OUTCOME_WORDS = {
    Outcome.MET: "ok",
    Outcome.STOCHASTIC: "ok in the second draw",
    Outcome.MISSED: "MISSED",
    Outcome.EXCUSED: "MISSED, as allowed",
    Outcome.UNJUDGED: "",
}
SHOWN_VALUES = 24
_SHOWN_FINDINGS = 5


def show_comparison(comparison: Comparison) -> None:
    """Print the answer and a table of the changes. `Display.finished` does so for a result."""
    terminal = Terminal()
    status = CHANGE_STYLES[comparison.verdict]
    terminal.say(f"{comparison.verdict}. {comparison.reason}", f"bold {style(status)}")
    _show_findings(terminal, comparison_highlights(comparison, _SHOWN_FINDINGS), comparison.reason)
    _show_changes(terminal, comparison)


@dataclass
class _Batch:
    planned: int
    ended_before: int
    began: float
    next_line: float


class Display:
    def __init__(self, clock: Callable[[], float] = time.monotonic):
        self._console = Terminal()
        self._say = self._console.say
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

    def advance(self, test: str, doing: str, done: int, total: int) -> None:
        if total and self._console.is_interactive:
            self._show(test, _bar(f"{test}: {doing}, {done / total:.0%}", done, total))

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
            # Lines get rarer over time, so that the log of a long run stays short.
            batch.next_line = now + min(max(5, (now - batch.began) / 2), 600)

    def finished(self, result: Result) -> None:
        self._show(result.test, None)
        result = behaviour.as_shown(result)
        for warning in result.warnings:
            self._say(f"{result.test}: warning: {warning}", "yellow")
        status = style_of(result)
        answer, steps = split_reason(result.reason)
        self._say(f"{result.test}: {status.label.lower()}. {answer}", f"bold {style(status)}")
        if result.goalposts:
            _show_edits(self._console, result.goalposts)
        _show_findings(self._console, highlights(result, _SHOWN_FINDINGS), answer)
        if result.bisection:
            _show_commits(self._console, result.bisection)
        values = listed_values(result)
        if result.comparison and result.comparison.changes:
            # The table of changes has the values already.
            values = [value for value in values if value.outcome.needs_a_look]
        if result.comparison:
            _show_changes(self._console, result.comparison, result.cpu_hours)
        self._show_values(values)
        if unneeded := sum(value.outcome is Outcome.NOT_NEEDED for value in result.metrics):
            why = OUTCOME_STYLES[Outcome.NOT_NEEDED].meaning
            self._say(f"  {counted(unneeded, 'cutoff')} not needed. {why}")
        self._show_failure(result)
        for words, command in steps:
            self._say(f"  {words}, run:")
            self._say(f"    {command}", "bold")

    def close_run(self, results: Sequence[Result], page: Path) -> None:
        if len(results) > 1:
            states = Counter(sorted((result.state for result in results), key=lambda s: s.rank))
            self._say(", ".join(f"{count} {state}" for state, count in states.items()), "bold")
        self._say(f"Open the page: {page}")

    def _show_values(self, values: Sequence[MetricValue]) -> None:
        first = values[:SHOWN_VALUES]
        width = max((len(subject(value)) for value in first), default=0)
        figures = [noisy_figure(value, value.cutoff) for value in first]
        digits = max(map(len, figures), default=0)
        for value, shown in zip(first, figures, strict=True):
            line = f"  {subject(value):<{width}}  {_against_cutoff(value, shown.rjust(digits))}"
            outcome = value.outcome
            self._say(line, style(OUTCOME_STYLES[outcome]) if outcome.needs_a_look else "")
            if notes := [*filter(None, [beside_reference(value)]), *remarks_on(value)]:
                self._say(f"    {'; '.join(notes)}")
        if hidden := len(values) - len(first):
            self._say(f"  and {hidden:,} more on the page")

    def _show_failure(self, result: Result) -> None:
        if result.unexpected_passes:
            fixed = counted(len(result.unexpected_passes), "target")
            self._say(f"  {fixed} in expected_failures passed: {listing(result.unexpected_passes)}")
        self._show_causes(failures.causes(result), result.reason)
        sample = result.typical_failure
        if sample:
            name = sample_name(sample.sample, sample.target)
            self._say(f"  {name} failed, with seed {sample.seed}:")
        if failure := result.failed_step or sample:
            self._say(
                textwrap.indent(f"$ {failure.command.strip()}\n{failure.log}".rstrip(), "  | ")
            )

    def _show_causes(self, causes: Sequence[FailureCause], reason: str) -> None:
        """A single failed sample that the reason tells of needs no count."""
        if not causes[1:] and all(each.failed == 1 and each.command in reason for each in causes):
            return
        self._say(f"  {failures.title(causes)}:")
        for cause in causes[:_SHOWN_FINDINGS]:
            why = ": ".join(filter(None, [beginning(cause.reason), cause.message]))
            self._say(f"    {cause.failed:,}× {why} · {failures.where(cause)}")
            if causes[1:] or cause.command not in reason:
                self._say(f"      {cause.command}")
        if hidden := len(causes[_SHOWN_FINDINGS:]):
            self._say(f"    and {hidden:,} more on the page")

    def _show(self, test: str, bar: RenderableType | None) -> None:
        self._bars = {name: each for name, each in (self._bars | {test: bar}).items() if each}
        self._live.update(Group(*self._bars.values()))


def _show_findings(terminal: Terminal, found: Highlights, answer: str) -> None:
    if len(found.first) == 1 and found.first[0].is_told_by(answer) and not found.rest:
        return
    for number, each in enumerate(found.first, 1):
        also = f" Also {each.also}." if each.also else ""
        line = f"  {number}. {each.style.label}: {beginning(each.text, 500)}{also}"
        terminal.say(line, style(each.style))
    for status, names in found.rest:
        terminal.say(f"  {status.label}: {names}", style(status))


def _show_changes(terminal: Terminal, comparison: Comparison, cpu_hours: float = 0.0) -> None:
    rows, hidden = changes.first_rows(behaviour.marked_changes(comparison), SHOWN_VALUES)
    terminal.table(changes.as_table(rows, comparisons.SIDES), [style(row.style) for row in rows])
    if hidden:
        terminal.say(f"  and {hidden:,} more")
    costs = [f"{label}: {words}." for label, words in comparisons.costs(comparison, cpu_hours)]
    sentences, commands = behaviour.clues(comparison)
    for line in (*comparisons.remarks(comparison), *costs, *sentences):
        terminal.say(f"  {line}")
    for command in commands:
        terminal.say(f"    {command}", "bold")


def _show_commits(terminal: Terminal, bisection: Bisection) -> None:
    rows = bisections.commit_rows(bisection, SHOWN_VALUES)
    terminal.table(bisections.as_table(rows), [style(*row.styles[:1]) for row in rows])
    for line in bisections.remarks(bisection):
        terminal.say(f"  {line}")


def _show_edits(terminal: Terminal, edits: DefinitionEdits) -> None:
    files = f" ({listing(edit.path for edit in edits.edits)})" if edits.edits else ""
    terminal.say(f"  {comparisons.edits_title(edits)}{files}.", "bold yellow")
    for line in comparisons.edits_remarks(edits):
        terminal.say(f"  {line}", "yellow")


def _bar(line: str, ended: int, planned: int) -> RenderableType:
    row = Table.grid(padding=(0, 1))
    row.add_row(ProgressBar(planned, ended, width=24), Text(printable(line)))
    return row


def _against_cutoff(value: MetricValue, shown: str) -> str:
    if value.value is None:
        return f"no value: {value.problem}"
    sides = (("at least", value.at_least), ("at most", value.at_most))
    beside = (value.value, value.at_least, value.at_most)
    bounds = {side: figure(bound, *beside) for side, bound in sides if bound is not None}
    words = " to ".join(bounds.values()) if len(bounds) == 2 else " ".join(chain(*bounds.items()))
    outcome = _OUTCOME_WORDS.get(value.outcome, OUTCOME_STYLES[value.outcome].label)
    return f"{shown:>10}  {words:<20}  {outcome}".rstrip()
