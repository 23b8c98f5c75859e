"""The plan of a bisection. Like that of a comparison, it only yields what it wants sampled."""

import math
from collections.abc import Generator, Sequence
from typing import Literal

from benchwarden.definitions.definition import Definition
from benchwarden.pipeline.bisection.candidates import REPEAT, Suspects
from benchwarden.pipeline.bisection.ends import Affords, compare_ends
from benchwarden.pipeline.bisection.signals import Signal, choose_signal
from benchwarden.pipeline.comparison.analysis.sides import Side
from benchwarden.pipeline.comparison.analysis.summary import summarise
from benchwarden.pipeline.comparison.stages import Lab, Names, Wanted, looks
from benchwarden.pipeline.planners.sampling import Counts, is_sampled_by_count
from benchwarden.pipeline.records.journal_state import Cell
from benchwarden.result.comparison import Comparison
from benchwarden.result.model import BisectedCommit, Bisection
from benchwarden.result.state import State
from benchwarden.science.bisection import SURE, Search

Sampling = Generator[Wanted, None, None]
Answer = Literal["culprit", "range", "no real change", "undecided"]

_NATS_A_ROUND = 2
_MOST_CHECKS = 8
_FALSE_START, _BORNE_OUT = -3, 2
"""Log odds that the ends differ."""


class Bisector:
    def __init__(
        self,
        test: Definition,
        history: Sequence[BisectedCommit],
        lab: Lab,
        rate: float,
        affords: Affords,
    ):
        """`history` goes from the good commit to the bad one."""
        self._affords = affords
        self.ends: Comparison | None = None
        self.obstacle: str | None = None
        """Why there is no answer, if the comparison of the ends does not say."""
        self._test, self._lab, self._rate = test, lab, rate
        self._suspects = Suspects(test, history, lab)
        self._commits = self._suspects.commits
        self._last = len(history) - 1
        self._search: Search | None = None
        self._sought: Literal["metric", "build failure", "script failure"] = "metric"
        self._answer: Answer = "undecided"

    def plan(self) -> Sampling:
        test = self._test
        first = {Cell(v, t): looks(test)[0] for v in test.variants for t in test.targets}
        names = [self._commits[at].sha for at in (0, self._last)]
        yield dict.fromkeys(names, first)
        good, bad = (self._suspects.side(at, first) for at in (0, self._last))
        if isinstance(good, State):
            mend = "The good commit does not run either. Name one that does."
            self.obstacle = f"{mend} {self._commits[0].problem}"
        elif isinstance(bad, State):
            self._sought = "build failure" if bad is State.BUILD_FAILED else "script failure"
            one = list(first.items())[:1]
            yield from self._find_failure(
                {c: 1 if bad is State.BUILD_FAILED else n for c, n in one}
            )
        elif crashing := self._newly_crashing(good, bad):
            self._sought = "script failure"
            self._suspects.note(self._last, problem=f"The samples of {crashing.target} fail.")
            yield from self._find_failure({crashing: looks(test)[0]})
        else:
            yield from self._find_regression(Names(*names))

    def report(self) -> Bisection:
        """As things stand."""
        search, commits = self._search, self._commits
        span, chance = range(0), None
        if search:
            span, chance = search.likeliest()
            span, chance = (span, chance) if chance >= SURE else search.credible()
            pairs = zip(commits, search.probabilities().tolist(), strict=True)
            commits = [each.model_copy(update={"probability": p}) for each, p in pairs]
        changes = self.ends.changes if self.ends else []
        about = self._suspects.signal.question if self._suspects.signal else None
        followed = (
            each
            for each in changes
            if about
            and (each.metric, (each.variant, each.target)) == (about.metric.name, about.cell)
        )
        return Bisection(
            answer=self._answer,
            culprit=commits[span[0]].sha if self._answer == "culprit" else None,
            candidates=[commits[at].sha for at in span],
            probability=chance and min(chance, 1.0),
            sought=self._sought,
            followed=next(followed, None),
            ends=changes,
            commits=commits,
        )

    def _newly_crashing(self, good: Side, bad: Side) -> Cell | None:
        always = (cell for cell, failed in bad.failed.items() if all(failed))
        new = (cell for cell in always if not any(good.failed.get(cell, [True])))
        return next((c for c in new if c.target not in self._test.expected_failures), None)

    def _find_failure(self, counts: Counts) -> Sampling:
        search = self._search = Search(len(self._commits), None)
        while search.likeliest()[1] < SURE:
            at = search.next_commit()
            yield {self._commits[at].sha: counts}
            side = self._suspects.side(at, counts)
            if self._sought == "build failure":
                is_bad = side is State.BUILD_FAILED
            elif side is State.BUILD_FAILED:
                search.skipped.add(at)
                continue
            else:
                is_bad = isinstance(side, State) or _mostly_fails(side, counts)
            search.observe(at, not is_bad, is_bad)
        self._conclude(search)

    def _find_regression(self, names: Names) -> Sampling:
        found = yield from self._choose_signal(names)
        if found and not (yield from self._is_borne_out(*found)):
            # The signal may only have been ill chosen, so a whole new comparison decides.
            again = Names(*(f"{name}{REPEAT}again" for name in names[:2]))
            found = yield from self._choose_signal(again)
        if not found:
            return
        search, signal = found
        rounds = 0
        while search.likeliest()[1] < SURE and rounds < 16 + 6 * math.log2(len(self._commits)):
            skipped = len(search.skipped)
            yield from self._probe(search, signal, search.next_commit())
            rounds += len(search.skipped) == skipped
        self._conclude(search)

    def _choose_signal(self, names: Names) -> Generator[Wanted, None, tuple[Search, Signal] | None]:
        """Compare the ends. Without a loss between them, that gives the answer."""
        test, suspects = self._test, self._suspects
        ended = yield from compare_ends(test, self._lab, self._rate, names, self._affords)
        self.ends = summarise(ended.look, self._rate, ended.cleared)
        good, bad = (self._lab.side(name, ended.counts) for name in names[:2])
        has_loss = ended.look.possible_losses
        signal = suspects.signal = choose_signal(test, ended.look, good, bad) if has_loss else None
        for at, name in zip((0, self._last), names, strict=False):
            suspects.side(at, ended.counts, name)
        if signal:
            is_exact = test.keys.deterministic and not signal.question.contrast
            self._search = Search(len(self._commits), None if is_exact else signal.split)
            return self._search, signal
        self._search = None
        if not (test.keys.allowed_failed_samples.number or test.expected_failures):
            self.obstacle = _rare_crashes(good, bad)
        if self.ends.verdict != "inconclusive" and not self.obstacle:
            self._answer = "no real change"
        return None

    def _is_borne_out(self, search: Search, signal: Signal) -> Generator[Wanted, None, bool]:
        """The ends' first samples chose the signal, so only fresh ones can bear it out."""
        for _ in range(_MOST_CHECKS):
            if not _FALSE_START < search.ends_differ() < _BORNE_OUT:
                break
            yield from self._probe(search, signal, 0, self._last)
        return search.ends_differ() >= _BORNE_OUT

    def _probe(self, search: Search, signal: Signal, *commits: int) -> Sampling:
        more = self._round_size(signal)
        wanted = {at: self._suspects.more_of(at, signal, more) for at in commits}
        yield dict(wanted.values())
        for at, (name, counts) in wanted.items():
            side, stop = self._suspects.side(at, counts, name), max(counts.values(), default=more)
            seen = (0, 0) if isinstance(side, State) else signal.tally(side, stop - more, stop)
            search.observe(at, *seen)
            if not any(seen) and 0 < at < self._last:
                search.skipped.add(at)
                self._suspects.note(
                    at, problem=self._commits[at].problem or "The metric has no value."
                )

    def _round_size(self, signal: Signal) -> int:
        """Enough to tell a commit's side fairly well, since each round may cost a build."""
        samples = self._test.keys.samples
        if not signal.group or not is_sampled_by_count(self._test):
            contrast = signal.question.contrast
            return contrast.size if contrast and signal.group else samples
        observations = math.ceil(_NATS_A_ROUND / signal.split.information)
        return signal.group * max(1, min(observations, max(samples, 8) // signal.group))

    def _conclude(self, search: Search) -> None:
        span, chance = search.likeliest()
        if chance >= SURE:
            self._answer = "culprit" if len(span) == 1 else "range"
        elif (found := search.credible())[1] >= 0.9 and len(found[0]) <= max(2, self._last / 2):
            self._answer = "range"


def _rare_crashes(good: Side, bad: Side) -> str | None:
    """Too few to count as a regression, yet one is enough to turn a run red."""
    steady = (cell for cell, failed in good.failed.items() if not any(failed))
    for cell in (cell for cell in steady if any(bad.failed.get(cell, ()))):
        failed = bad.failed[cell]
        return (
            f"{sum(failed)} of {len(failed)} samples of {cell.target} failed on the bad commit and "
            "none on the good one, which is too few to follow. Raise `--samples`."
        )
    return None


def _mostly_fails(side: Side, counts: Counts) -> bool:
    failed = [each for cell in counts for each in side.failed.get(cell, ())]
    return 2 * sum(failed) > len(failed)
