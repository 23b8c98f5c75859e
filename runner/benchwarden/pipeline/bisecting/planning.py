"""The plan of a bisection. Like that of a comparison, it only yields what it wants sampled."""

import math
from collections import Counter
from collections.abc import Generator, Sequence
from typing import Literal

from benchwarden.definitions.definition import Definition
from benchwarden.pipeline.bisecting.signals import Signal, choose_signal
from benchwarden.pipeline.comparing.questions import value_of
from benchwarden.pipeline.comparing.sides import Side
from benchwarden.pipeline.comparing.staged import (
    CannotRun,
    Lab,
    Names,
    Wanted,
    compare_in_stages,
    looks,
)
from benchwarden.pipeline.comparing.summary import summarise
from benchwarden.pipeline.ledger import Cell
from benchwarden.pipeline.sampling import Counts, is_sampled_by_count
from benchwarden.result.bisection import Bisection, Suspect
from benchwarden.result.comparison import Comparison
from benchwarden.result.state import State
from benchwarden.science.bisection import SURE, Search

Plan = Generator[Wanted, None, None]
Answer = Literal["culprit", "range", "no real change", "undecided"]

REPEAT = "+"
"""In the name of a side, between the commit and the number of a run that is added to it."""

_NATS_A_ROUND = 2
_MOST_CHECKS = 8
_FALSE_START, _BORNE_OUT = -3, 2
"""Log odds that the ends differ."""


class Bisector:
    def __init__(self, test: Definition, history: Sequence[Suspect], lab: Lab, rate: float):
        """`history` goes from the good commit to the bad one."""
        self.ends: Comparison | None = None
        self.obstacle: str | None = None
        """Why the good commit is no yardstick."""
        self._test, self._lab, self._rate = test, lab, rate
        self._commits = list(history)
        self._last = len(history) - 1
        self._search: Search | None = None
        self._signal: Signal | None = None
        self._sought: Literal["metric", "build failure", "script failure"] = "metric"
        self._answer: Answer = "undecided"
        self._by_count = is_sampled_by_count(test)
        self._held: dict[str, dict[Cell, int]] = {}
        self._runs: Counter[int] = Counter()

    def plan(self) -> Plan:
        test = self._test
        first = {Cell(v, t): looks(test)[0] for v in test.variants for t in test.targets}
        names = [self._commits[at].sha for at in (0, self._last)]
        yield dict.fromkeys(names, first)
        good, bad = (self._side(at, self._commits[at].sha, first) for at in (0, self._last))
        if isinstance(good, State):
            self.obstacle = self._commits[0].problem
        elif isinstance(bad, State):
            self._sought = "build failure" if bad is State.BUILD_FAILED else "script failure"
            one = list(first.items())[:1]
            yield from self._find_failure(
                {c: 1 if bad is State.BUILD_FAILED else n for c, n in one}
            )
        elif crashing := self._newly_crashing(good, bad):
            self._sought = "script failure"
            self._note(self._last, problem=f"The samples of {crashing.target} fail.")
            yield from self._find_failure({crashing: looks(test)[0]})
        else:
            yield from self._find_regression(Names(*names))

    def report(self) -> Bisection:
        """As things stand."""
        search, commits = self._search, self._commits
        span, chance = range(0), None
        if search and self._answer != "no real change":
            span, chance = search.likeliest()
            span, chance = (span, chance) if chance >= SURE else search.credible()
            pairs = zip(commits, search.chances().tolist(), strict=True)
            commits = [each.model_copy(update={"probability": p}) for each, p in pairs]
        changes = self.ends.changes if self.ends else []
        about = self._signal.question if self._signal else None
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

    def _find_failure(self, counts: Counts) -> Plan:
        search = self._search = Search(len(self._commits), None)
        while search.likeliest()[1] < SURE:
            at = search.next_commit()
            yield {self._commits[at].sha: counts}
            side = self._side(at, self._commits[at].sha, counts)
            if self._sought == "build failure":
                is_bad = side is State.BUILD_FAILED
            elif side is State.BUILD_FAILED:
                search.skipped.add(at)
                continue
            else:
                is_bad = isinstance(side, State) or _mostly_fails(side, counts)
            search.observe(at, not is_bad, is_bad)
        self._conclude(search)

    def _find_regression(self, names: Names) -> Plan:
        test = self._test
        ended = yield from compare_in_stages(test, self._lab, self._rate, names, impatient=True)
        self.ends = summarise(ended.look, self._rate, ended.cleared)
        if not ended.look.regressed:
            self._answer = "undecided" if self.ends.verdict == "inconclusive" else "no real change"
            for at in (0, self._last):
                self._side(at, self._commits[at].sha, ended.counts)
            return
        good, bad = (self._lab.side(name, ended.counts) for name in names[:2])
        signal = self._signal = choose_signal(test, ended.look, good, bad)
        for at in (0, self._last):
            self._runs[at] += 1
            self._side(at, self._commits[at].sha, ended.counts)
        is_exact = test.keys.deterministic and not signal.question.contrast
        search = self._search = Search(len(self._commits), None if is_exact else signal.split)
        # The ends' first samples chose the signal, so only fresh ones can bear it out.
        for _ in range(_MOST_CHECKS):
            if not _FALSE_START < search.ends_differ() < _BORNE_OUT:
                break
            yield from self._probe(search, signal, 0, self._last)
        if search.ends_differ() <= _FALSE_START:
            self._answer = "no real change"
            return
        rounds = 0
        while search.likeliest()[1] < SURE and rounds < 16 + 6 * math.log2(len(self._commits)):
            skipped = len(search.skipped)
            yield from self._probe(search, signal, search.next_commit())
            rounds += len(search.skipped) == skipped
        self._conclude(search)

    def _probe(self, search: Search, signal: Signal, *commits: int) -> Plan:
        more = self._round_size(signal)
        wanted = {at: self._more_of(at, signal, more) for at in commits}
        yield dict(wanted.values())
        for at, (name, counts) in wanted.items():
            side, stop = self._side(at, name, counts), max(counts.values(), default=more)
            seen = (0, 0) if isinstance(side, State) else signal.looks(side, stop - more, stop)
            search.observe(at, *seen)
            if not any(seen) and 0 < at < self._last:
                search.skipped.add(at)
                self._note(at, problem=self._commits[at].problem or "The metric has no value.")

    def _round_size(self, signal: Signal) -> int:
        """Enough to tell a commit's side fairly well, since each round may cost a build."""
        samples = self._test.keys.samples
        if not signal.group or not self._by_count:
            contrast = signal.question.contrast
            return contrast.size if contrast and signal.group else samples
        observations = math.ceil(_NATS_A_ROUND / signal.split.information)
        return signal.group * max(1, min(observations, max(samples, 8) // signal.group))

    def _more_of(self, at: int, signal: Signal, more: int) -> tuple[str, Counts]:
        """Samples are added to a commit's; a whole run needs a side of its own."""
        name = self._commits[at].sha
        if signal.group and self._by_count:
            held = max(self._held.get(name, {}).get(cell, 0) for cell in signal.cells)
            return name, dict.fromkeys(signal.cells, held + more)
        self._runs[at] += 1
        repeat = f"{REPEAT}{self._runs[at]}" if self._runs[at] > 1 else ""
        return name + repeat, dict.fromkeys(signal.cells, more)

    def _side(self, at: int, name: str, counts: Counts) -> Side | State:
        """Its samples, or how it broke. Either is noted for the report."""
        try:
            side = self._lab.side(name, counts)
        except CannotRun as failure:
            self._note(at, problem=failure.verdict.reason)
            return failure.verdict.state
        held = self._held.setdefault(name, {})
        before = sum(held.values())
        held |= counts if self._by_count else {c: len(each) for c, each in side.failed.items()}
        self._note(at, samples=self._commits[at].samples + sum(held.values()) - before)
        if self._signal and not math.isnan(
            value := value_of(self._test, self._signal.question, side)
        ):
            self._note(at, value=value)
        return side

    def _note(self, at: int, **facts: object) -> None:
        self._commits[at] = self._commits[at].model_copy(update=facts)

    def _conclude(self, search: Search) -> None:
        span, chance = search.likeliest()
        if chance >= SURE:
            self._answer = "culprit" if len(span) == 1 else "range"
        elif (found := search.credible())[1] >= 0.9 and len(found[0]) <= max(2, self._last / 2):
            self._answer = "range"


def _mostly_fails(side: Side, counts: Counts) -> bool:
    failed = [each for cell in counts for each in side.failed.get(cell, ())]
    return 2 * sum(failed) > len(failed)
