"""The ways to run the base of a comparison, and where each way gets its samples."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass
from enum import Enum
from functools import partial

from benchwarden.definitions.definition import Definition
from benchwarden.pipeline.comparison.analysis.behaviour import Behaviour, DifferingPair
from benchwarden.pipeline.comparison.analysis.sides import JournalSide
from benchwarden.pipeline.comparison.fairness.self_comparison import unfit_base
from benchwarden.pipeline.comparison.reuse.accepted_runs import AcceptedRun
from benchwarden.pipeline.comparison.reuse.base_cache import BaseCache
from benchwarden.pipeline.comparison.reuse.check import Rerun, ReuseCheck
from benchwarden.pipeline.comparison.stages import HEAD, SideNames
from benchwarden.pipeline.engine.commit_run import CommitRun
from benchwarden.pipeline.engine.commit_runs import CommitRuns
from benchwarden.pipeline.engine.workspace import Workspace
from benchwarden.pipeline.planners.sampling import SAMPLED


class BaseSetup(Enum):
    """The ways to run the base, in the order in which they are tried. Each names its folders."""

    OWN_ENVIRONMENT = "base"
    HEADS_ENVIRONMENT = "base-in-heads-environment"
    OWN_TEST = "own-base"

    @property
    def fresh(self) -> str:
        """The run that checks a regression against reused samples."""
        return f"fresh-{self.value}"

    @property
    def new(self) -> str:
        """The run that replaces reused samples which failed their check."""
        return f"new-{self.value}"

    @property
    def beside(self) -> str:
        """The run of the head that takes turns with this one, when a timing is judged."""
        return f"head-beside-{self.value}"


@dataclass(frozen=True)
class BaseRuns:
    """The base commit in one setup."""

    runs: CommitRuns
    commit: str
    check: ReuseCheck
    accepted_run: AcceptedRun
    setup: BaseSetup = BaseSetup.OWN_ENVIRONMENT
    own_test: Definition | None = None
    """The base's version of the test, for the setup OWN_TEST."""

    def open(self, name: str) -> CommitRun:
        if name == HEAD:
            return self.runs.head
        if name == self.setup.beside:
            return self.runs.others.get(name) or self.runs.again(name)
        as_head = self.setup is BaseSetup.HEADS_ENVIRONMENT
        return self.runs.open(name, self.commit, partial(self._fill, name), self.own_test, as_head)

    def unfit(self, changed: list[str]) -> Generator[float, None, str | None]:
        """Why the base would not run its own code. With the head's settings, the head shows it."""
        name, differs = self.setup.value, self.runs.commit(self.commit).has_other_environment
        if self.own_test or (self.setup is BaseSetup.OWN_ENVIRONMENT and differs):
            return (yield from unfit_base(self.open(name), name, changed))
        return None

    @property
    def names(self) -> SideNames:
        setup = self.setup
        # The head's own samples have already run, beside those of the first setup.
        is_late = self.runs.test.judges_a_timing and setup is not BaseSetup.OWN_ENVIRONMENT
        return SideNames(setup.value, setup.beside if is_late else HEAD, setup.fresh, setup.new)

    def holds(self, name: str, count: int | None) -> Generator[float, None, bool]:
        """Whether the side's reused samples still repeat. If not, they leave the cache."""
        stored, rerun = self.open(name), self.open(f"rerun-{name}")
        holds = yield from self.check.holds("the stored base", stored.journal, rerun, count)
        if not holds:
            BaseCache(stored.workspace).drop()
        return holds

    def rerun_of(self, name: str) -> CommitRun | None:
        """The run that checked the side's reused samples, if one did."""
        return self.runs.others.get(f"rerun-{name}")

    def repeats(
        self, name: str, test: Definition, differences: Sequence[DifferingPair]
    ) -> Generator[float, None, bool | None]:
        """Whether the side gives its own rows again on these seeds. None if it cannot be run."""
        journal, seeds = self.open(name).journal, {each.seed for each in differences}
        keys = [key for key, planned in journal.planned.items() if planned.seed in seeds]
        again = self.open(f"repeat-{name}")
        verdict = yield from again.follow(Rerun(test, journal, keys, again), is_optional=True)
        if verdict is not SAMPLED:
            return None
        sides = (JournalSide(test, each, None) for each in (journal, again.journal))
        return not Behaviour(test, next(sides), next(sides), rate=0).differences

    def _fill(self, name: str, workspace: Workspace) -> None:
        """Start a new journal with the samples of an accepted run, or else with cached ones."""
        # If the accepted run replaced its base, the replacement is what was accepted.
        replacements = [self.setup.fresh, self.setup.new] if name == self.setup.value else []
        self.accepted_run.fill(workspace, [*replacements, name])
        is_cached = name == BaseSetup.OWN_ENVIRONMENT.value and not self.runs.run.settings.full
        if is_cached and not any(workspace.journal.glob("*.jsonl")):
            BaseCache(workspace).fill()
