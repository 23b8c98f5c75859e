"""How a run was asked for, and what its tests share."""

from dataclasses import dataclass, field
from pathlib import Path

from benchwarden.definitions.project import Platform
from benchwarden.execution.posix import usable_cpus
from benchwarden.execution.source import Source
from benchwarden.result.model import RunInfo


@dataclass(frozen=True)
class RunSettings:
    out: Path
    state: Path | None = None
    id: str | None = None
    jobs: int = field(default_factory=usable_cpus)
    debug: bool = False
    platform: str | None = None
    max_wait: float | None = None
    untrusted: bool = False
    data: dict[str, Path] = field(default_factory=dict)


@dataclass(frozen=True)
class RunContext:
    settings: RunSettings
    info: RunInfo
    source: Source
    platform: Platform
    state: Path
    folder: Path
    """The run's own, in the state folder."""
    deadline: float
    """On the monotonic clock: when this leg ends."""
    builds: list[str] = field(default_factory=list)
    """The build command that the tree was last built with, if any."""
