"""The commits of a bisection, with what has been run on each and what it showed."""

import math
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from benchwarden.definitions.definition import Definition
from benchwarden.errors import UserError
from benchwarden.execution.git import commit_of, git
from benchwarden.pipeline.bisection.signals import Signal
from benchwarden.pipeline.comparison.analysis.hypotheses import value_of
from benchwarden.pipeline.comparison.analysis.sides import Side
from benchwarden.pipeline.comparison.analysis.unit_changes import UnitChanges
from benchwarden.pipeline.comparison.stages import CannotRun, SampleSource
from benchwarden.pipeline.engine.seeds import SeedLists
from benchwarden.pipeline.planners.sampling import Counts, is_sampled_by_count
from benchwarden.pipeline.records.journal_state import Cell
from benchwarden.result.model import BisectedCommit, Bisection, End
from benchwarden.result.state import State
from benchwarden.science.bisection import Search
from benchwarden.words import counted

REPEAT = "+"
"""Separates the commit from the number of a repeated run, in the name of a side."""


class CommitSource(SampleSource, Protocol):
    def replay_seeds(self, name: str, end: str, seeds: SeedLists) -> None:
        """From now on, the side's samples take these seeds in turn, and its scripts the end's."""

    def keep_seeds_apart(self, good: str, bad: str) -> None:
        """From now on, the two sides draw seeds of their own, even if they are told to share."""


class Candidates:
    def __init__(self, test: Definition, history: Sequence[BisectedCommit], source: SampleSource):
        self.commits = list(history)
        self.signal: Signal | None = None
        """The metric that the search follows, once it is chosen."""
        self._test, self._source = test, source
        self._by_count = is_sampled_by_count(test)
        self._held: dict[str, Counter[Cell]] = {}
        self._good: Side | None = None
        # Both ends have already run once when the search starts.
        self._runs = Counter([0, len(history) - 1])

    def more_of(self, at: int, signal: Signal, more: int) -> tuple[str, Counts]:
        """The side and counts for `more` samples. A repeat of a whole run needs a new side."""
        name = self.commits[at].sha
        if signal.group and self._by_count and not signal.needs_control:
            held = max(self._held.get(name, Counter())[cell] for cell in signal.cells)
            return name, dict.fromkeys(signal.cells, held + more)
        self._runs[at] += 1
        repeat = f"{REPEAT}{self._runs[at]}" if self._runs[at] > 1 else ""
        return name + repeat, dict.fromkeys(signal.cells, more)

    def side(self, at: int, counts: Counts, name: str | None = None) -> Side | State:
        """The commit's samples, or the state in which it failed. Both are noted for the report."""
        name = name or self.commits[at].sha
        try:
            side = self._source.side(name, counts)
        except CannotRun as failure:
            self.note(at, problem=failure.verdict.reason)
            return failure.verdict.state
        ran = counts if self._by_count else {c: len(each) for c, each in side.failed.items()}
        self.note_counts(at, name, ran)
        self._good = side if at == 0 else self._good
        if why := self._other_unit(side):
            self.note(at, problem=why)
            return State.INCONCLUSIVE
        value = value_of(self._test, self.signal.hypothesis, side) if self.signal else math.nan
        if not math.isnan(value):
            self.note(at, value=value)
        return side

    def _other_unit(self, side: Side) -> str | None:
        """A commit between the ends may print the followed metric in another unit."""
        if not (self.signal and self._good):
            return None
        about = self.signal.hypothesis
        changes = UnitChanges(self._test, side.metrics, self._good, side)
        change = changes.of(about.metric, about.cell.variant, about.members)
        return f"It prints {about.metric.name} in another unit." if change else None

    def note_counts(self, at: int, name: str, counts: Counts) -> None:
        held = self._held.setdefault(name, Counter())
        self.note(at, samples=self.commits[at].samples + (Counter(counts) - held).total())
        held |= Counter(counts)

    def note_identical(self, at: int, end: End) -> None:
        """The commit's own few samples were chosen for their loss, so it shows the end's value."""
        self.note(at, identical_to=end, value=self.commits[0 if end == "good" else -1].value)

    def note(self, at: int, **facts: object) -> None:
        self.commits[at] = self.commits[at].model_copy(update=facts)

    def skip(self, search: Search, at: int, why: str) -> None:
        search.skipped.add(at)
        self.note(at, problem=self.commits[at].problem or why)

    def with_probabilities(self, search: Search) -> list[BisectedCommit]:
        pairs = zip(self.commits, search.probabilities().tolist(), strict=True)
        return [each.model_copy(update={"probability": p}) for each, p in pairs]


def first_bad_commit(found: Bisection) -> str:
    """The sentences that name the culprit, or the range that it is in."""
    commits = {each.sha: each for each in found.commits}
    first, last = commits[found.candidates[0]], commits[found.candidates[-1]]
    if found.answer == "culprit":
        return f'{first.sha[:7]} "{first.subject}" is the first bad commit.'
    among = f"{counted(len(found.candidates), 'commit')} from {first.sha[:7]} to {last.sha[:7]}"
    is_skipped = all(commits[sha].problem for sha in found.candidates[:-1]) and first is not last
    why = "All but the last had to be skipped" if is_skipped else "The noise hides any more"
    return f"The first bad commit is among the {among}. {why}."


def first_parents(root: Path, good: str, bad: str) -> list[BisectedCommit]:
    """From the good commit to the bad one. A merged branch counts as its merge."""
    first, last = commit_of(root, good), commit_of(root, bad)
    if first == last:
        raise UserError(f"--good and --bad are both {first[:7]}. Name an older commit as good.")
    common = git(root, "merge-base", first, last).decode().strip()
    if common == last:
        raise UserError(f"--good {good} comes after --bad {bad}. Swap them.")
    if common != first:
        fix = f"Try --good {common[:7]}" if common else "In a shallow clone, fetch more history"
        raise UserError(f"--good {good} is not in the history of --bad {bad}. {fix}.")
    return _listed(root, "-1", first) + _listed(root, "--reverse", f"{first}..{last}")


def _listed(root: Path, *which: str) -> list[BisectedCommit]:
    log = git(root, "log", "--first-parent", "--no-show-signature", "-z", "--format=%H %s", *which)
    entries = (each.partition(" ") for each in log.decode(errors="replace").split("\0") if each)
    return [BisectedCommit(sha=sha, subject=subject[:200]) for sha, _, subject in entries]
