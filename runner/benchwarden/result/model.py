"""What `result.json` holds. Everything posted to GitHub is made from this alone."""

import shlex
from datetime import datetime
from typing import Literal

from pydantic import Field, JsonValue, computed_field

from benchwarden.result.acceptance import Acceptance
from benchwarden.result.base import Model
from benchwarden.result.comparison import (
    Change,
    Comparison,
    DefinitionEdits,
    FailureCount,
    relative,
)
from benchwarden.result.files import FileComparison
from benchwarden.result.finding import Finding
from benchwarden.result.state import Outcome, State
from benchwarden.result.structures import BestStructure
from benchwarden.science.bounds import Better, Bounds

ALL = "ALL"
"""The target of a metric that spans all targets."""

DEFAULT_VARIANT = "default"
DEFAULT_TARGET = "default"


class RunInfo(Model):
    """The run that a result belongs to."""

    id: str
    head: str | None = None
    """The commit that was tested; null outside git."""
    committed: datetime | None = None
    """When `head` was committed."""
    base: str | None = None
    dirty: bool = False
    """Whether the working tree differed from `head`."""
    platform: str | None = None
    trusted: bool = True
    debug: bool = False
    samples: int | None = None
    """The number of `--samples`, if it took the place of a test's own."""
    targets: list[str] = []
    """The patterns of `--target`. If there are any, each test ran only in part."""
    excluded: list[str] = []
    """The patterns of `--exclude`."""
    seed: int | None = None
    """The seed of the only sample, in a replay of one."""
    started: datetime

    @property
    def is_partial(self) -> bool:
        return bool(self.targets or self.excluded)

    @property
    def why_not_whole(self) -> str | None:
        """Why its results do not stand for their whole tests, or None if they do."""
        if self.debug:
            return "it is a debug run"
        if self.seed is not None:
            return "it is a replay of one sample"
        return "it ran only some targets" if self.targets else None


class MetricInfo(Model):
    """How a metric is defined."""

    name: str
    measure: str | None = None
    """Null for a number that a script records."""
    options: dict[str, JsonValue] = {}
    """The measure's keys with their defaults filled in, and `top`, `score`, `per`, `magnitude`."""
    better: Better = "none"
    over: Literal["targets", "rows"] | None = None
    by: str | None = None
    where: str | None = None
    """The condition that a row must meet to be measured."""
    reference: float | str | None = None
    """A number or a parameter's name. The metric is then the distance from it."""
    uncertainty: float | str | None = None
    """The standard error of the reference: a number or a parameter's name."""
    reference_variant: str | None = None
    """The metric is the distance from this variant's value, and has none for that variant."""
    tolerance: str | None = None
    parameters: dict[str, str] = {}
    """The keys that name a parameter, each with that name. Their values are in `by_target`."""
    by_target: dict[str, dict[str, dict[str, JsonValue]]] = {}
    """Those keys' values by variant and target or group. `ALL` stands for the rest."""

    def at(self, variant: str, target: str) -> "MetricInfo":
        """The definition with the values that its parameters have for one target."""
        of_variant = self.by_target.get(variant, {})
        own = dict(of_variant.get(target) or of_variant.get(ALL, {}))
        tolerance = own.pop("tolerance", self.tolerance)
        return self.model_copy(update={"options": self.options | own, "tolerance": tolerance})

    @property
    def has_reference(self) -> bool:
        return self.reference is not None or self.reference_variant is not None


class DefinitionInfo(Model):
    """The test as it was defined for this run."""

    hash: str = ""
    path: str | None = None
    """The test directory from the repository's root, with forward slashes."""
    earlier_names: list[str] = []
    """The names that the test had before git saw it renamed, the latest first."""
    cutoffs_file: str | None = None
    """The cutoffs file from the repository's root, if the test has one."""
    command: str | None = None
    scripts: list[str] = []
    targets: int = 0
    muted: list[str] = []
    """The targets that were shown and not judged."""
    variants: list[str] = []
    samples: int = 0
    """The number of samples per target and variant."""
    deterministic: bool = False
    is_suite: bool = False
    """Whether its output is the JUnit report of a suite of cases."""
    resample: Literal["samples", "rows", "targets"] = "samples"
    metrics: list[MetricInfo] = []
    """The metrics, of which the first is the test's headline."""
    data: dict[str, str] = {}
    """The version of each input that lives outside git."""
    observers: list[str] = []
    """The observers' names and @handles. One who is listed only by address is `[mail address]`."""


class SampleCounts(Model):
    """Samples of all draws. Those neither done nor failed did not run."""

    planned: int = 0
    done: int = 0
    """The samples that succeeded and wrote a readable table."""
    failed: int = 0


class MetricValue(Model):
    """One metric of one target and variant, against its cutoff."""

    variant: str
    target: str
    """A target's name; `ALL` or a group's name for a metric with `over`."""
    metric: str
    value: float | None
    """The value that decided: the second draw's if the first missed. Null if there is none."""
    outcome: Outcome
    cutoff: float | None = None
    """Whichever of `at_least` and `at_most` was missed, or else the nearer one."""
    at_least: float | None = None
    at_most: float | None = None
    line: int | None = None
    """The line of the cutoffs file that applies; null for a tolerance or the base's cutoff."""
    draws: tuple[float | None, ...] = ()
    """The value in the first and in the second draw; empty without a second draw."""
    measured: float | None = None
    """For a metric with a reference: the measure, of which `value` is the distance."""
    reference: float | None = None
    standard_error: float | None = None
    """Of `measured`, or else of `value`. Null if there is no noise, or if it is unknown."""
    reference_error: float | None = None
    """The standard error of the reference."""
    effective_samples: float | None = None
    """The number of independent rows that its rows amount to. Null unless they are correlated."""
    remark: str | None = None
    """What the value leaves out, such as steps of `order`, or samples that fail `where`."""
    unit: str | None = None
    """The unit in which the program printed the numbers that it is made of; `+` joins several."""
    problem: str | None = None
    """Why there is no value, or more about its outcome."""
    failures: FailureCount | None = None
    """Null unless some of its samples failed, so that it rests on the others."""

    def without_unneeded_cutoff(self) -> "MetricValue":
        """Drop the cutoff if a comparison ended before it could be judged."""
        if self.outcome is not Outcome.NOT_NEEDED:
            return self
        blank = dict.fromkeys(("cutoff", "at_least", "at_most", "line"))
        return self.model_copy(update=blank | {"outcome": Outcome.UNJUDGED})

    @computed_field  # type: ignore[prop-decorator]
    @property
    def passed(self) -> bool | None:
        """Whether it met its cutoff; null if it was not judged by one."""
        return None if self.outcome > Outcome.MET else self.outcome >= Outcome.STOCHASTIC

    @property
    def bounds(self) -> Bounds:
        return Bounds(self.at_least, self.at_most)

    @property
    def size(self) -> float | None:
        """How far it is from its cutoff, on the scale of a finding's size."""
        if self.value is None or self.cutoff is None:
            return None
        return relative(self.value - self.cutoff, self.value, self.cutoff)

    @property
    def first_draw(self) -> float | None:
        """The first draw's value. It is unbiased, whereas only a miss gets a second draw."""
        return self.draws[0] if self.draws else self.value


class FailedSample(Model):
    """A sample that failed, with what it takes to run it again."""

    variant: str
    target: str
    draw: int
    sample: int
    seed: int
    command: str
    """What it ran, in a folder and an environment of its own."""
    reason: str
    log: str = ""
    """The end of what it printed."""
    expected: bool = False
    """Its target is listed in `expected_failures`."""


class FailedCell(Model):
    """The samples of one target and variant that failed for one cause."""

    variant: str
    target: str
    failed: int
    of: int | None = None
    """How many of its samples ended, in all draws. Null in a result of format 1."""
    seed: int
    """The seed of the first that failed."""


class FailureCause(Model):
    """Samples that ended in the same way with the same message, but for its numbers and names."""

    reason: str
    message: str = ""
    """The line of the first sample's output that is most likely to say why."""
    cells: list[FailedCell]
    """Those with the most failures first."""
    first: FailedSample
    command: str = ""
    """The `benchwarden replay` command for the first sample."""
    needs_artifact: bool = False
    """The command reads the results artifact of a workflow."""

    @property
    def failed(self) -> int:
        return sum(cell.failed for cell in self.cells)


class FailedStep(Model):
    """The environment, build or script that failed."""

    name: str
    command: str
    reason: str
    log: str = ""
    """The end of what it printed."""


class VersionChange(Model):
    """A package, Python or the image, with its version on each side; null where it is absent."""

    name: str
    base: str | None = None
    head: str | None = None

    @property
    def text(self) -> str:
        if self.base and self.head:
            return f"{self.name} {self.base} → {self.head}"
        return f"{self.name} {self.head} (new)" if self.head else f"{self.name} {self.base} (gone)"


class EnvironmentInfo(Model):
    """Where the samples ran."""

    benchwarden: str = ""
    system: str = ""
    python: str = ""
    executor: str = ""
    packages: dict[str, str] = {}
    """The versions in the test's own environment, if it has one."""
    own_packages: list[str] = []
    """Those among the packages that were installed from the repository's code."""
    image: str = ""
    """The digest of the container's image."""
    differences: list[VersionChange] = []
    """How the base's environment differed."""


End = Literal["good", "bad"]


class BisectedCommit(Model):
    """A commit of the first-parent history."""

    sha: str
    subject: str = ""
    probability: float = 0.0
    """The probability that it is the first bad commit."""
    samples: int = 0
    value: float | None = None
    """The value of the followed metric on this commit's samples."""
    problem: str | None = None
    """Why it does not build or run. Unless that is what is sought, the commit was skipped."""
    identical_to: End | None = None
    """The end whose rows it gave on seeds where the ends differ. It has that end's `value`."""


class Bisection(Model):
    """Where between a good and a bad commit the test broke."""

    answer: Literal["culprit", "range", "no real change", "undecided"]
    culprit: str | None = None
    candidates: list[str] = []
    """The commits among which the first bad one is, oldest first."""
    probability: float | None = None
    """The probability that the first bad commit is among the candidates."""
    sought: Literal["metric", "changed file", "build failure", "script failure"] = "metric"
    followed: Change | None = None
    """The metric and target that were followed, as they differ between the ends."""
    ends: list[Change] = []
    """All metrics between the ends. For "no real change", `unnoticed` says what it excludes."""
    commits: list[BisectedCommit] = []
    """The commits from the good end to the bad one, both included."""


class Result(Model):
    """The outcome of one test in one run."""

    format: Literal[2] = 2
    test: str
    """The test's path below the tests folder, such as `docking/vina`."""
    state: State
    reason: str
    """Why the test has its state, in plain text. Unless it is green, it ends with what to type."""
    findings: list[Finding] = []
    """What the run found: the worst first, and at most 100 of a kind."""
    run: RunInfo
    definition: DefinitionInfo = DefinitionInfo()
    samples: SampleCounts = SampleCounts()
    metrics: list[MetricValue] = Field(default_factory=list)
    comparison: Comparison | None = None
    files: FileComparison | None = None
    """Null unless the test has `files`, and they were judged."""
    structures: list[BestStructure] = []
    """Empty unless the test has `structures`."""
    goalposts: DefinitionEdits | None = None
    """Null unless there is a base, and the test differs from the base's."""
    accepted: list[Acceptance] = []
    """The entries of the test's `accepted.yml` that the base lacks."""
    bisection: Bisection | None = None
    failure_causes: list[FailureCause] = []
    """All failed samples, counted by cause and target. Unexpected and frequent causes are first."""
    failed_samples: list[FailedSample] = []
    """The first 100 at most, unexpected ones first. `logs/failed-samples.log` has them all."""
    expected_failures: int = 0
    """How many of `samples.failed` are of targets listed in `expected_failures`."""
    failed_step: FailedStep | None = None
    script_failures: list[str] = []
    """The reasons that scripts gave to `fail`."""
    unexpected_passes: list[str] = []
    """Targets listed in `expected_failures` that did not fail."""
    warnings: list[str] = []
    cpu_hours: float = 0.0
    wall_seconds: float = 0.0
    environment: EnvironmentInfo = EnvironmentInfo()

    @property
    def typical_failure(self) -> FailedSample | None:
        """The first sample of the commonest cause that was not expected."""
        samples = [*(cause.first for cause in self.failure_causes), *self.failed_samples]
        return next((each for each in samples if not each.expected), None)

    def command(self, verb: Literal["run", "calibrate", "bisect"]) -> str:
        """How a command for this test begins. Without its platform, it would use the login node."""
        platform = ["--platform", self.run.platform] if self.run.platform else []
        return shlex.join(["benchwarden", verb, self.test, *platform])
