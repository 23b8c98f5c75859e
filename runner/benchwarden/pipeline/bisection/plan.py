"""The search for the first bad commit. It only yields the samples that it needs."""

import math
from collections.abc import Sequence
from itertools import islice
from typing import Literal

from benchwarden.definitions.definition import Definition
from benchwarden.pipeline.bisection.candidates import REPEAT, Candidates, CommitSource
from benchwarden.pipeline.bisection.chosen_samples import SeedIndex
from benchwarden.pipeline.bisection.identical_rows import IdenticalRowsSearch
from benchwarden.pipeline.bisection.proven_loss import ProvenLoss
from benchwarden.pipeline.bisection.signals import Signal, choose_signal, proven_with
from benchwarden.pipeline.comparison.analysis.interim_analysis import InterimAnalysis
from benchwarden.pipeline.comparison.analysis.sides import Side
from benchwarden.pipeline.comparison.analysis.summary import NOTHING_TO_JUDGE, summarise
from benchwarden.pipeline.comparison.schedule import identity_looks, looks
from benchwarden.pipeline.comparison.stages import (
    SideNames,
    Staged,
    StagedComparison,
    Stopping,
    Waits,
)
from benchwarden.pipeline.planners.sampling import Counts, is_sampled_by_count
from benchwarden.pipeline.records.journal_state import Cell
from benchwarden.result.comparison import Comparison
from benchwarden.result.model import BisectedCommit, Bisection
from benchwarden.result.state import State
from benchwarden.science.bisection import SURE, Search

Sampling = Waits[None]
Answer = Literal["culprit", "range", "no real change", "undecided"]

_NATS_A_ROUND = 2
_MOST_CHECKS = 8
_REJECTED, _CONFIRMED = -3, 2
"""The log odds of a real difference at which the signal is rejected, and confirmed."""

_ENDS = Stopping(if_unchanged_above=(0.7, 0.25), before_naming=True, expects_a_loss=True)
"""Ends that look suspicious get further looks, since a run may have seen the loss by luck."""
_APART = Stopping(if_identical=False, before_naming=True)
_SHARE_CACHED = 0.25
"""Fewer identical pairs than this share hide little of a loss."""


class Bisector:
    def __init__(
        self,
        test: Definition,
        history: Sequence[BisectedCommit],
        source: CommitSource,
        rate: float,
    ):
        """`history` goes from the good commit to the bad one."""
        self.ends: Comparison | None = None
        self.obstacle: str | None = None
        """Why there is no answer, if the comparison of the ends does not say."""
        self._test, self._source, self._rate = test, source, rate
        self._candidates = Candidates(test, history, source)
        self._commits = self._candidates.commits
        self._last = len(history) - 1
        self._search: Search | None = None
        self._sought: Literal["metric", "build failure", "script failure"] = "metric"
        self._answer: Answer = "undecided"

    def plan(self) -> Sampling:
        test = self._test
        size = (identity_looks(test) or looks(test))[0]
        first = {Cell(v, t): size for v in test.variants for t in test.targets}
        names = [self._commits[at].sha for at in (0, self._last)]
        self._source.share_seeds(*names)
        yield from self._source.run(dict.fromkeys(names, first))
        good, bad = (self._candidates.side(at, first) for at in (0, self._last))
        if isinstance(good, State):
            fix = "The good commit does not run either. Name one that does."
            self.obstacle = f"{fix} {self._commits[0].problem}"
        elif isinstance(bad, State):
            self._sought = "build failure" if bad is State.BUILD_FAILED else "script failure"
            cell = dict(islice(first.items(), 1))
            counts = dict.fromkeys(cell, 1) if bad is State.BUILD_FAILED else cell
            yield from self._find_failure(counts)
        elif crashing := self._newly_crashing(good, bad):
            self._sought = "script failure"
            self._candidates.note(self._last, problem=f"The samples of {crashing.target} fail.")
            yield from self._find_failure({crashing: size})
        else:
            yield from self._find_regression(SideNames(*names))

    def report(self) -> Bisection:
        """The result so far."""
        search, commits = self._search, self._commits
        span, chance = range(0), None
        if search:
            span, chance = search.likeliest()
            span, chance = (span, chance) if chance >= SURE else search.credible()
            commits = self._candidates.with_probabilities(search)
        changes = self.ends.changes if self.ends else []
        about = self._candidates.signal.hypothesis if self._candidates.signal else None
        place = about and (about.metric.name, *about.cell)
        followed = (each for each in changes if (each.metric, each.variant, each.target) == place)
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
            yield from self._source.run({self._commits[at].sha: counts})
            side = self._candidates.side(at, counts)
            if self._sought == "build failure":
                is_bad = side is State.BUILD_FAILED
            elif side is State.BUILD_FAILED:
                search.skipped.add(at)
                continue
            else:
                is_bad = isinstance(side, State) or _mostly_fails(side, counts)
            search.observe(at, not is_bad, is_bad)
        self._conclude(search)

    def _find_regression(self, names: SideNames) -> Sampling:
        found = yield from self._choose_signal(names)
        if found and not (yield from self._is_confirmed(*found)):
            # The signal may have been a poor choice, so a whole new comparison decides.
            again = SideNames(*(f"{name}{REPEAT}again" for name in names[:2]))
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

    def _choose_signal(self, names: SideNames) -> Waits[tuple[Search, Signal] | None]:
        """Compare the ends. Without a loss between them, that gives the answer."""
        test, candidates = self._test, self._candidates
        names, ended = yield from self._compare_ends(names)
        self.ends = summarise(ended.look, self._rate, ended.cleared)
        good, bad = (self._source.side(name, ended.counts) for name in names[:2])
        has_loss = ended.look.possible_losses
        signal = candidates.signal = (
            choose_signal(test, ended.look, good, bad) if has_loss else None
        )
        for at, name in zip((0, self._last), names, strict=False):
            candidates.side(at, ended.counts, name)
        if signal:
            is_exact = test.keys.deterministic and not signal.hypothesis.contrast
            self._search = Search(len(self._commits), None if is_exact else signal.split)
            if is_sampled_by_count(test) and not (is_exact or signal.needs_control):
                proven = proven_with(ended.look, signal.hypothesis)
                loss = ProvenLoss(test, proven, SeedIndex(good), SeedIndex(bad))
                by_rows = IdenticalRowsSearch(self._source, candidates, loss, names.base)
                yield from by_rows.narrow(self._search)
            return self._search, signal
        self._search = None
        if not (test.keys.allowed_failed_samples.number or test.expected_failures):
            self.obstacle = _rare_crashes(good, bad)
        # The files of the ends agree, or the search would have followed those.
        is_settled_by_files = test.keys.files and self.ends.reason == NOTHING_TO_JUDGE
        if (self.ends.verdict != "inconclusive" or is_settled_by_files) and not self.obstacle:
            self._answer = "no real change"
        return None

    def _compare_ends(self, names: SideNames) -> Waits[tuple[SideNames, Staged]]:
        """A program that caches its results by seed gives identical pairs, whatever the commit.

        So those count as no loss only once the ends agree on separate seeds too.
        """
        test, source, rate = self._test, self._source, self._rate
        ended = yield from StagedComparison(test, source, rate, names, _ENDS).run()
        source.keep_seeds_apart(names.base, names.head)
        if test.keys.deterministic or not _may_be_cached(ended.look):
            return names, ended
        apart = SideNames(*(f"{name}{REPEAT}apart" for name in names[:2]))
        source.keep_seeds_apart(apart.base, apart.head)
        check = yield from StagedComparison(test, source, rate, apart, _APART).run()
        is_refuted = check.look.possible_losses or check.look.has_changed
        for at, name, other in zip((0, self._last), names, apart, strict=False):
            self._candidates.side(at, ended.counts, name)
            self._candidates.side(at, check.counts, other)
        return (apart, check) if is_refuted else (names, ended)

    def _is_confirmed(self, search: Search, signal: Signal) -> Waits[bool]:
        """The ends' first samples chose the signal, so only new ones can confirm it."""
        if self.ends and self.ends.moved and search.likeliest()[1] >= SURE:
            return True  # identical rows have placed a proven change, so no signal is followed
        for _ in range(_MOST_CHECKS):
            if not _REJECTED < search.ends_differ() < _CONFIRMED:
                break
            yield from self._probe(search, signal, 0, self._last)
        return search.ends_differ() >= _CONFIRMED

    def _probe(self, search: Search, signal: Signal, *commits: int) -> Sampling:
        more = self._round_size(signal)
        wanted = {at: self._candidates.more_of(at, signal, more) for at in commits}
        timed = commits if signal.needs_control else ()
        controls = {at: self._candidates.more_of(0, signal, more) for at in timed}
        yield from self._source.run(dict([*wanted.values(), *controls.values()]))
        for at, (name, counts) in wanted.items():
            side, stop = self._candidates.side(at, counts, name), max(counts.values(), default=more)
            control = self._candidates.side(0, counts, controls[at][0]) if controls else None
            seen = (0, 0)
            if not isinstance(side, State) and not isinstance(control, State):
                seen = signal.tally(side, stop - more, stop, control)
            search.observe(at, *seen)
            if not any(seen) and 0 < at < self._last:
                self._candidates.skip(search, at, "The metric has no value.")

    def _round_size(self, signal: Signal) -> int:
        """Enough samples to classify a commit fairly well, since each round may cost a build."""
        samples = self._test.keys.samples
        if not signal.group or not is_sampled_by_count(self._test):
            contrast = signal.hypothesis.contrast
            return contrast.size if contrast and signal.group else samples
        observations = math.ceil(_NATS_A_ROUND / signal.split.information)
        return signal.group * max(1, min(observations, max(samples, 8) // signal.group))

    def _conclude(self, search: Search) -> None:
        span, chance = search.likeliest()
        if chance >= SURE:
            self._answer = "culprit" if len(span) == 1 else "range"
        elif (found := search.credible())[1] >= 0.9 and len(found[0]) <= max(2, self._last / 2):
            self._answer = "range"


def _may_be_cached(look: InterimAnalysis) -> bool:
    """Even with a cache, a pair differs if both of its samples started at the same time."""
    if look.possible_losses or not (found := look.behaviour):
        return False
    return len(found.differences) < (1 - _SHARE_CACHED) * found.pairs


def _rare_crashes(good: Side, bad: Side) -> str | None:
    """Describe crashes that are too rare to bisect, although one is enough to fail a run."""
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
