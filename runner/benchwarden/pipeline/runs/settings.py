"""The options of a run, the context that its tests share, and how it reports its progress."""

from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import Path
from typing import Protocol

from benchwarden.definitions.definition import Definition
from benchwarden.definitions.project import Platform, Project
from benchwarden.execution.backend import Backend
from benchwarden.execution.cache import Cache
from benchwarden.execution.source import Source
from benchwarden.execution.worker.posix import usable_cpus
from benchwarden.execution.worker.variables import Variables
from benchwarden.pipeline.runs.folder import RunFolder
from benchwarden.result.fingerprint import Fingerprint
from benchwarden.result.model import Result, RunInfo, SampleCounts
from benchwarden.result.next_steps import Workflow


class Purpose(StrEnum):
    """What a run is for, if not for a verdict on its head. The values are stored in run.json."""

    CALIBRATION = "calibration"
    BISECTION = "bisecting"


@dataclass(frozen=True)
class RunSettings:
    out: Path
    state: Path | None = None
    id: str | None = None
    seeds_from: str | None = None
    """The text that seeds are derived from, if not the run's id."""
    retries_crashes: bool = True
    """If false, resuming a run that has ended is a new attempt only after a platform error."""
    jobs: int = field(default_factory=usable_cpus)
    debug: bool = False
    samples: int | None = None
    """It overrides each test's `samples`."""
    revision: str | None = None
    patch: bytes = b""
    """The edits to apply to the revision."""
    platform: str | None = None
    executor: str | None = None
    max_wait: float | None = None
    untrusted: bool = False
    data: dict[str, Path] = field(default_factory=dict)
    base: str | None = None
    full: bool = False
    """Whether a comparison must neither stop early nor reuse samples."""
    workflow: Workflow | None = None
    low_priority: bool = False
    """Whether cluster jobs give way to the user's other jobs."""
    purpose: Purpose | None = None
    commit_range: str | None = None
    """The ends of a bisection, as `GOOD..BAD`."""
    rewrites: list[Path] = field(default_factory=list)
    """The project's files that the run overwrites, which do not count as code."""
    recorded_packages: dict[str, str] = field(default_factory=dict)
    """The versions that a replay installs."""


@dataclass
class TreeState:
    """What the tests of one leg have done to the code that they share."""

    last_build: str | None = None
    """The key of the working tree's last build."""
    changed_files: dict[Path, set[str]] = field(default_factory=dict)
    """The files that samples have changed, keyed by the project's root."""


@dataclass(frozen=True)
class RunContext:
    settings: RunSettings
    info: RunInfo
    project: Project
    """Where the tests were read from."""
    checkout: Path
    """The user's own copy of the project, which has the git history."""
    source: Source
    patch: bytes
    """The edits that are not committed."""
    inputs: dict[str, dict[str, str]]
    """The checksums of each test's files."""
    uncommitted: dict[str, set[str]]
    """The names of each test's files that differ from the commit."""
    untracked: dict[str, str]
    """The checksums of the working tree's code that is not in git, by its path from the root."""
    platform: Platform
    data: dict[str, dict[str, Path]]
    """Where each test's data is."""
    cache: Cache
    folder: RunFolder
    backend: Backend
    noisy_tests: int
    """The number of tests that share the run's false-alarm rate."""
    accepted_runs: list[str]
    """The runs that any of its tests accepts. The other tests can reuse their samples too."""
    fingerprints: dict[str, Fingerprint] = field(default_factory=dict)
    """Each test's fingerprint at the start of the leg. It is empty for another commit."""
    trees: TreeState = field(default_factory=TreeState)

    def variables(self, test: Definition) -> Variables:
        return sample_variables(test, self.project, self.platform, self.info.trusted)


def sample_variables(
    test: Definition, project: Project, platform: Platform, trusted: bool
) -> Variables:
    # A platform may come from a settings file outside the repository.
    private = platform.env.keys() - project.settings.env.keys() - test.keys.env.keys()
    wanted = platform.env | test.keys.env
    allowed = Variables.allowed(wanted, platform.setup, trusted, sorted(private))
    # A model's sample downloads and installs the model, so it needs the download variables.
    if test.keys.model:
        return replace(allowed, usual=allowed.downloads() | allowed.usual)
    return allowed


class Progress(Protocol):
    def step(self, test: str, doing: str) -> None:
        """Report the start of a step other than sampling, such as a build."""

    def note(self, text: str) -> None:
        """Report on the whole run, such as a problem with the scheduler."""

    def samples(self, test: str, counts: SampleCounts) -> None:
        """Report the counts. It is called often while samples run."""

    def finished(self, result: Result) -> None: ...
