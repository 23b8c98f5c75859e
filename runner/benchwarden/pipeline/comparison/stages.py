"""Sequential sampling that asks three questions in turn: identical, changed, and worse.

The plan stores nothing: a resumed run goes through it again, finds the samples there, and makes
the same decisions.
"""

from collections.abc import Collection, Generator, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import NamedTuple, Protocol, TypeVar

from benchwarden.definitions.definition import Definition
from benchwarden.errors import UserError
from benchwarden.pipeline.comparison.analysis.behaviour import Behaviour
from benchwarden.pipeline.comparison.analysis.hypotheses import hypotheses_of
from benchwarden.pipeline.comparison.analysis.interim_analysis import InterimAnalysis
from benchwarden.pipeline.comparison.analysis.sides import Side
from benchwarden.pipeline.comparison.analysis.summary import summarise
from benchwarden.pipeline.comparison.early_stop import (
    cleared_by,
    is_settled_by_identity,
    may_clear,
    still_open,
    suspected,
)
from benchwarden.pipeline.comparison.schedule import (
    further_looks,
    identity_looks,
    looks,
    looks_for_a_known_loss,
    reruns,
)
from benchwarden.pipeline.planners.sampling import Counts
from benchwarden.pipeline.records.journal_state import Cell
from benchwarden.pipeline.verdicts.verdict import Verdict
from benchwarden.result.comparison import Change, Comparison, Spending
from benchwarden.result.state import State
from benchwarden.words import sentence

T = TypeVar("T")
Waits = Generator[float, None, T]
"""A step that yields the seconds to wait while samples run."""
Wanted = Mapping[str, Counts]
"""The total number of samples that each cell needs, by the name of the side."""

HEAD = "head"
_MOST_NAMING_LOOKS = 2


class CannotRun(Exception):
    def __init__(self, side: str, verdict: Verdict):
        self.side, self.verdict = side, verdict
        self.is_fatal = side == HEAD or verdict.state is State.ERROR
        """The head or the platform failed, so no other way to run the base can help."""


class SampleSource(Protocol):
    def run(self, wanted: Wanted) -> Waits[None]:
        """Run the samples that are lacking. Raises CannotRun if the head or the platform fails."""

    def run_within_budget(self, wanted: Wanted) -> Waits[bool]:
        """Like `run`, but it runs nothing and returns False if the limits do not allow it."""

    def side(self, name: str, counts: Counts) -> Side:
        """The side's first `counts` samples, plus any that it reuses. Raises CannotRun."""

    def share_seeds(self, base: str, head: str) -> None:
        """From now on, each of the two sides takes the seeds that the other has."""

    def set_aside(self, base: str, head: str) -> None:
        """From now on, the head's side is without the samples whose seeds this base has."""

    def analysing(self) -> AbstractContextManager[None]:
        """Shows progress for as long as the samples are analysed."""

    def reuses(self, name: str) -> bool: ...

    def holds(self, name: str, count: int | None) -> Waits[bool]:
        """Whether reused samples repeat, when `count` of each target's, or a few, run again."""


class SideNames(NamedTuple):
    base: str = "base"
    head: str = HEAD
    fresh: str = "fresh-base"
    """The side that replaces a reused base when the head regresses against it."""
    new: str = "new-base"
    """The side that replaces a reused base whose samples no longer repeat."""


@dataclass(frozen=True)
class Stopping:
    """The reasons for which sampling may stop."""

    if_regressed: bool = True
    if_cleared: bool = True
    if_identical: bool = True
    if_unchanged_above: tuple[float, float] = (0, 0)
    """For each further look: the p-value of a loss above which only a proven change goes on."""
    before_naming: bool = False
    """Whether a regression ends the sampling even if it is not known which targets are harmed."""
    expects_a_loss: bool = False
    """Whether a run has seen a loss already, so that the first looks will probably end it."""


AT_ONCE = Stopping()
IN_FULL = Stopping(if_regressed=False, if_cleared=False, if_identical=False)


class Staged(NamedTuple):
    """How the sampling ended."""

    look: InterimAnalysis
    sizes: list[int]
    counts: Counts
    cleared: set[Cell]
    base: str
    """The side that the last look was against."""

    def summary(self, test: Definition, false_alarm: float, cost: Spending) -> Comparison:
        found, samples = summarise(self.look, false_alarm, self.cleared, cost), test.keys.samples
        short = (n < samples for cell, n in self.counts.items() if cell not in self.cleared)
        is_early = found.verdict == "regressed" and any(short)
        changes = [_cut_short(each, samples) if is_early else each for each in found.changes]
        update = {"changes": changes, "looks": self.sizes, "stopped_early": is_early}
        return found.model_copy(update=update)


def _cut_short(change: Change, samples: int) -> Change:
    """After an early stop, a metric that showed no loss is not yet known to be unchanged."""
    is_settled = change.identical or (change.tolerance and change.unnoticed is not None)
    if change.verdict not in ("unchanged", "accepted") or is_settled or change.samples >= samples:
        return change
    return change.model_copy(update={"verdict": "inconclusive", "unnoticed": None})


class StagedComparison:
    """Samples both sides until a verdict is known. `rate` is its share of the false alarms."""

    def __init__(
        self,
        test: Definition,
        source: SampleSource,
        rate: float,
        names: SideNames,
        stopping: Stopping = AT_ONCE,
    ):
        self._test, self._source, self._rate = test, source, rate
        self._names, self._stopping = names, stopping
        regular = looks_for_a_known_loss(test) if stopping.expects_a_loss else looks(test)
        regular = regular if stopping.if_regressed else regular[-1:]
        self._sizes, self._last = [*regular, *further_looks(test)], len(regular) - 1
        self._none: Counts = {Cell(v, target): 0 for v in test.variants for target in test.targets}
        self._base = names.base
        # The first looks have too few pairs to cancel a machine's drift, so they get less.
        self._early_rate = rate * (0.2 if test.judges_a_timing else 0.5) if self._last else 0

    def run(self) -> Waits[Staged]:
        source, names = self._source, self._names
        source.share_seeds(self._base, names.head)
        ended = yield from self._if_identical()
        if source.reuses(self._base):
            pairs = ended.sizes[-1] if ended else None
            # An accepted run's two sides were measured together, so a few reruns will do.
            count = None if source.reuses(names.head) else reruns(self._test, pairs)
            if not (yield from source.holds(self._base, count)):
                self._base = names.new
                source.share_seeds(self._base, names.head)
                ended = yield from self._if_identical()
        return ended or (yield from self._statistically())

    def _if_identical(self) -> Waits[Staged | None]:
        if not (sizes := identity_looks(self._test) if self._stopping.if_identical else []):
            return None
        for size in sizes:
            counts = dict.fromkeys(self._none, size)
            yield from self._source.run(self._of_both(counts))
            base, head = self._sides(counts)
            if Behaviour(self._test, base, head, self._rate).differences:
                return None
        look = self._analyse(counts, self._rate / 2, is_last=True)
        is_settled = is_settled_by_identity(look, self._test, head)
        return Staged(look, sizes, counts, set(), self._base) if is_settled else None

    def _statistically(self) -> Waits[Staged]:
        at = 0
        while True:
            ended = yield from self._until_verdict(at)
            look, at = ended.look, min(len(ended.sizes) - 1, self._last)
            is_open = look.is_last and (look.possible_losses or look.likely_losses)
            if (look.regressed or is_open) and self._source.reuses(self._base):
                self._start_afresh()
            elif not look.regressed or self._stopping.before_naming:
                return ended
            elif named := (yield from self._with_harmed_targets(ended)):
                return named
            elif at == self._last:
                return ended._replace(look=look.for_naming())
            else:
                at += 1

    def _start_afresh(self) -> None:
        """The luck of a stored base and of its seeds would repeat for as long as it is kept."""
        stored, self._base = self._base, self._names.fresh
        if not self._test.numbers_its_cases:
            self._source.set_aside(stored, self._names.head)
            self._source.share_seeds(self._base, self._names.head)

    def _until_verdict(self, first: int) -> Waits[Staged]:
        """The early looks share a part of the rate, since only a later one detects a small loss."""
        test, counts, cleared = self._test, self._none, set[Cell]()
        for at in range(first, self._last):
            counts = self._raised(counts, counts.keys() - cleared, at)
            yield from self._source.run(self._of_both(counts))
            look = self._analyse(counts, self._rate_of_look(at), is_last=False)
            if not look.regressed and self._stopping.if_cleared and may_clear(test):
                head = self._source.side(self._names.head, counts)
                cleared |= cleared_by(look, test, head, counts.keys() - cleared)
            if look.regressed or len(cleared) == len(counts):
                return Staged(look, self._sizes[: at + 1], counts, cleared, self._base)
        counts = self._raised(counts, counts.keys() - cleared, self._last)
        yield from self._source.run(self._of_both(counts))
        return (yield from self._while_open(counts, cleared))

    def _rate_of_look(self, at: int) -> float:
        weights = [1 / (1 + self._stopping.expects_a_loss * each) for each in range(self._last)]
        return self._early_rate * weights[at] / sum(weights)

    def _while_open(self, counts: Counts, cleared: set[Cell]) -> Waits[Staged]:
        """Go beyond `samples` while the behaviour has changed and its harm is open."""
        at, rate = self._last, self._rate - self._early_rate
        while True:
            look = self._analyse(counts, rate, is_last=True)
            if not (later := len(self._sizes) - at - 1):
                break
            suspicious = self._stopping.if_unchanged_above[at - self._last]
            if not (look.has_changed or look.least_p_value < suspicious):
                break
            # The look that may follow keeps most of what is left of the rate.
            spent = rate / (later + 2)
            more = self._raised(counts, still_open(look.at_rate(spent)) - cleared, at + 1)
            if more == counts or not (yield from self._run_more(more)):
                break
            at, rate, counts = at + 1, rate - spent, more
        return Staged(look, self._sizes[: at + 1], counts, cleared, self._base)

    def _with_harmed_targets(self, ended: Staged) -> Waits[Staged | None]:
        """Sample the suspected targets a little further. None if the regression then vanishes."""
        ended = ended._replace(look=ended.look.for_naming())
        for at in range(len(self._sizes))[len(ended.sizes) :][:_MOST_NAMING_LOOKS]:
            look = ended.look
            is_named = any(not each.averaged for each in look.regressions)
            counts = self._raised(ended.counts, suspected(look) - ended.cleared, at)
            if counts == ended.counts or (at > self._last and is_named):
                break
            if not (yield from self._run_more(counts)):
                break
            look = self._analyse(counts, self._rate, look.is_last).for_naming()
            if not look.regressed:
                return None
            ended = ended._replace(look=look, sizes=self._sizes[: at + 1], counts=counts)
        return ended

    def _run_more(self, counts: Counts) -> Waits[bool]:
        return self._source.run_within_budget(self._of_both(counts))

    def _raised(self, counts: Counts, cells: Collection[Cell], at: int) -> Counts:
        return {cell: self._sizes[at] if cell in cells else n for cell, n in counts.items()}

    def _of_both(self, counts: Counts) -> Wanted:
        return {self._names.head: counts, self._base: counts}

    def _sides(self, counts: Counts) -> tuple[Side, Side]:
        head = self._source.side(self._names.head, counts)
        return self._source.side(self._base, counts), head

    def _analyse(self, counts: Counts, rate: float, is_last: bool) -> InterimAnalysis:
        """A metric that cannot be measured on the base alone is no fault of the head."""
        with self._source.analysing():
            test, (base, head) = self._test, self._sides(counts)
            try:
                hypotheses = hypotheses_of(test, base, head, rate, may_assume=is_last)
            except UserError as error:
                hypotheses_of(test, head, head)
                verdict = Verdict(State.SCRIPT_FAILED, sentence(str(error)))
                raise CannotRun(self._base, verdict) from None
            behaviour = Behaviour(test, base, head, self._rate)
            is_afresh = self._base == self._names.fresh
            retried = {cell for cell, n in counts.items() if is_afresh or n > test.keys.samples}
            return InterimAnalysis(hypotheses, rate, is_last, is_last, behaviour, retried)
