"""The search for the first commit whose files differ from those of the good one."""

from collections.abc import Generator, Sequence

from benchwarden.definitions.definition import Definition
from benchwarden.pipeline.bisection.candidates import Candidates, first_bad_commit
from benchwarden.pipeline.bisection.commit_samples import CommitSampler
from benchwarden.pipeline.files.judge import FileJudge, files_by_sample
from benchwarden.pipeline.planners.sampling import Counts
from benchwarden.pipeline.records.journal_state import Cell
from benchwarden.pipeline.verdicts.verdict import Verdict
from benchwarden.result.file_phrases import file_finding
from benchwarden.result.files import FileCheck
from benchwarden.result.model import BisectedCommit, Bisection
from benchwarden.result.state import State
from benchwarden.science.bisection import SURE, Search


class FileBisector:
    """Files have no noise, so one run of the worst file's target classifies a commit."""

    def __init__(
        self,
        test: Definition,
        history: Sequence[BisectedCommit],
        sampler: CommitSampler,
        judge: FileJudge,
    ):
        self._test, self._sampler, self._judge = test, sampler, judge
        self._candidates = Candidates(test, history, sampler)
        self._commits = self._candidates.commits
        self._search = Search(len(history), None)

    def plan(self) -> Generator[float, None, Verdict | None]:
        """None if an end does not run or the ends' files agree. The metrics are searched then."""
        test, last = self._test, len(self._commits) - 1
        everything = {Cell(v, t): test.keys.samples for v in test.variants for t in test.targets}
        ends = [self._commits[at].sha for at in (0, last)]
        yield from self._sampler.run(dict.fromkeys(ends, everything))
        if not (self._ran(0, everything) and self._ran(last, everything)):
            return None
        if not (checks := self._differences(last)):
            return None
        if (worst := checks[0]).outcome != "changed":
            return Verdict(State.INCONCLUSIVE, file_finding(worst), bisection=self.report())
        counts = {Cell(worst.variant, worst.target): test.keys.samples}
        while self._search.likeliest()[1] < SURE:
            at = self._search.next_commit()
            yield from self._sampler.run({self._commits[at].sha: counts})
            self._classify(at, counts, worst)
        return self._verdict(worst)

    def report(self) -> Bisection:
        commits = self._candidates.with_probabilities(self._search)
        return Bisection(answer="undecided", sought="changed file", commits=commits)

    def _ran(self, at: int, counts: Counts) -> bool:
        return not isinstance(self._candidates.side(at, counts), State)

    def _differences(self, at: int) -> list[FileCheck]:
        good, other = (self._sampler.run_of(self._commits[each].sha).journal for each in (0, at))
        return self._judge.between(good, other)

    def _classify(self, at: int, counts: Counts, worst: FileCheck) -> None:
        sample = worst.variant, worst.target, worst.sample or 1
        journal = self._sampler.run_of(self._commits[at].sha).journal
        if self._ran(at, counts) and sample in files_by_sample(journal):
            found = [each for each in self._differences(at) if each.path == worst.path]
            if not found or found[0].outcome == "changed":
                self._search.observe(at, not found, bool(found))
                return
        self._candidates.skip(self._search, at, f"{worst.name} cannot be compared.")

    def _verdict(self, worst: FileCheck) -> Verdict:
        span, chance = self._search.likeliest()
        answer = {
            "answer": "culprit" if len(span) == 1 else "range",
            "culprit": self._commits[span[0]].sha if len(span) == 1 else None,
            "candidates": [self._commits[at].sha for at in span],
            "probability": min(chance, 1.0),
        }
        harm = file_finding(worst, "the good commit's").removeprefix("The")
        found = self.report().model_copy(update=answer)
        reason = f"{first_bad_commit(found)} On the bad end, the{harm}"
        return Verdict(State.MEASURED, reason, bisection=found)
