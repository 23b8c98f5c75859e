"""Narrows a bisection by seeds on which the two ends differ, without any statistics.

A commit that gives an end's rows on the seeds that showed the loss is as good or bad as that end.
"""

from benchwarden.pipeline.bisection.candidates import REPEAT, Candidates, CommitSource
from benchwarden.pipeline.bisection.chosen_samples import SeedIndex, by_cell
from benchwarden.pipeline.bisection.proven_loss import ProvenLoss
from benchwarden.pipeline.comparison.stages import CannotRun, Waits
from benchwarden.result.model import End
from benchwarden.result.state import State
from benchwarden.science.bisection import SURE, Search


class IdenticalRowsSearch:
    def __init__(self, source: CommitSource, candidates: Candidates, loss: ProvenLoss, good: str):
        """`good` is the name of the good end's side."""
        self._source, self._candidates, self._loss, self._good = source, candidates, loss, good
        self._last = len(candidates.commits) - 1
        self._same_as: dict[int, End] = {}
        self._samples, self._to_blame = loss.decisive_samples()
        self._seeds = by_cell(self._samples)
        if loss.test.numbers_its_cases:
            # A sample must keep its number, so those before it run too.
            self._seeds = {cell: list(loss.bad.side.seeds[cell].values()) for cell in self._seeds}

    def narrow(self, search: Search) -> Waits[None]:
        """Rule out commits in `search`. It rules out none unless the program repeats by seed."""
        if not self._samples or not (span := (yield from self._first_to_differ(search))):
            return
        parent, first, count = span[0] - 1, span[-1], self._to_blame
        if (yield from self._end_like(parent, len(self._samples))) != "good":
            return
        if self._same_as.get(first) == "bad" and (yield from self._end_like(first, count)) == "bad":
            last = first
        # Unless the bad end repeats itself, the parent may have matched by chance.
        elif (yield from self._end_like(self._last, count)) == "bad":
            last = self._last
        else:
            return
        search.confine(range(span[0], last + 1), suspects=span)
        for at, end in self._same_as.items():
            if 0 < at < self._last and (at <= parent if end == "good" else at >= last):
                self._candidates.note_identical(at, end)

    def _first_to_differ(self, search: Search) -> Waits[range | None]:
        """The first commit to differ from the good end, with those before it that cannot run."""
        halving = Search(self._last + 1, None)
        while halving.likeliest()[1] < SURE:
            at = halving.next_commit()
            like = yield from self._end_like(at, 1)
            if isinstance(like, State):
                halving.skipped.add(at)
                search.skipped |= {at} if like is State.BUILD_FAILED else set()
            elif like or (yield from self._end_like(self._last, 1)) == "bad":
                halving.observe(at, like == "good", like != "good")
            else:
                return None
        return halving.likeliest()[0]

    def _end_like(self, at: int, count: int) -> Waits[End | State | None]:
        """The end whose rows the commit gives on the first `count` seeds, or how it failed."""
        samples, again = self._samples[:count], self._good.partition(REPEAT)[2]
        name = f"{self._candidates.commits[at].sha}{REPEAT}seeds{again}"
        # A cell's samples run up to the last one that is wanted.
        wanted = set(samples)
        counts = {
            cell: number
            for cell, seeds in self._seeds.items()
            for number, seed in enumerate(seeds, 1)
            if (cell, seed) in wanted
        }
        self._source.replay_seeds(name, self._good, self._seeds)
        yield from self._source.run({name: counts})
        self._same_as.pop(at, None)
        try:
            own = SeedIndex(self._source.side(name, counts))
        except CannotRun as failure:
            if failure.verdict.state is State.BUILD_FAILED:
                self._candidates.note(at, problem=failure.verdict.reason)
            return failure.verdict.state
        self._candidates.note_counts(at, name, counts)
        if not all(map(own.has, samples)):
            return State.SCRIPT_FAILED
        # The older commit comes first, since a column that a later one adds changes no result.
        if self._loss.are_identical(self._loss.good, own, samples):
            self._same_as[at] = "good"
        elif self._loss.are_identical(own, self._loss.bad, samples):
            self._same_as[at] = "bad"
        return self._same_as.get(at)
