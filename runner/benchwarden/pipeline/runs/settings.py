"""How a run was asked for, and what its tests share."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from benchwarden.definitions.definition import Definition
from benchwarden.definitions.project import Platform, Project
from benchwarden.execution.backend import Backend
from benchwarden.execution.cache import Cache
from benchwarden.execution.source import Snapshot, WorkingTree
from benchwarden.execution.worker.posix import usable_cpus
from benchwarden.execution.worker.variables import Variables
from benchwarden.pipeline.runs.folder import RunFolder
from benchwarden.result.model import RunInfo
from benchwarden.result.next_steps import Workflow


@dataclass(frozen=True)
class RunSettings:
    out: Path
    state: Path | None = None
    id: str | None = None
    seeds_from: str | None = None
    """The text that seeds are derived from, if not the run's id."""
    retries_crashes: bool = True
    """If not, going on with a run that has ended is a new attempt only after a platform's error."""
    jobs: int = field(default_factory=usable_cpus)
    debug: bool = False
    samples: int | None = None
    """Takes the place of each test's `samples`."""
    revision: str | None = None
    patch: bytes = b""
    """Edits on top of the revision."""
    platform: str | None = None
    executor: str | None = None
    max_wait: float | None = None
    untrusted: bool = False
    data: dict[str, Path] = field(default_factory=dict)
    base: str | None = None
    full: bool = False
    """A comparison neither stops early nor reuses samples."""
    workflow: Workflow | None = None
    low_priority: bool = False
    """Cluster jobs give way to the user's other jobs."""
    purpose: str | None = None
    """What else must stay the same between legs, such as the ends of a bisection."""
    rewrites: list[Path] = field(default_factory=list)
    """Files of the project that the run replaces, which are thus no part of the code."""


@dataclass(frozen=True)
class RunContext:
    settings: RunSettings
    info: RunInfo
    project: Project
    """Where the tests were read from."""
    checkout: Path
    """The user's own copy of it, which has the history."""
    source: WorkingTree | Snapshot
    patch: bytes
    """The edits that are not committed."""
    inputs: dict[str, dict[str, str]]
    """The checksums of each test's files."""
    uncommitted: dict[str, set[str]]
    """The names of those that are not as the commit has them."""
    untracked: dict[str, str]
    """The checksums of the working tree's code that is not in git, by its path from the root."""
    platform: Platform
    data: dict[str, dict[str, Path]]
    """Where each test's data is."""
    cache: Cache
    folder: RunFolder
    backend: Backend
    noisy_tests: int
    """How many share the run's false-alarm rate."""
    accepted_runs: list[str] = field(default_factory=list)
    """The runs that any of its tests accepts. The other tests can reuse their samples too."""
    clean_copies: dict[str, Snapshot] = field(default_factory=dict)
    """The code of the tests that cannot run in the working tree, where the others do."""
    changed_trees: dict[Path, set[str]] = field(default_factory=dict)
    """The files that samples of this leg have changed, by the project's root."""
    builds: list[str] = field(default_factory=list)
    """The command that the working tree was last built with, if any."""

    def variables(self, test: Definition) -> Variables:
        return sample_variables(test, self.project, self.platform, self.info.trusted)


def sample_variables(
    test: Definition, project: Project, platform: Platform, trusted: bool
) -> Variables:
    # A platform may come from a settings file outside the repository.
    private = platform.env.keys() - project.settings.env.keys() - test.keys.env.keys()
    wanted = platform.env | test.keys.env
    allowed = Variables.allowed(wanted, platform.setup, trusted, sorted(private))
    # A model's sample downloads and installs the model.
    return (
        replace(allowed, usual=allowed.downloads() | allowed.usual) if test.keys.model else allowed
    )
