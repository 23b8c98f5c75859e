"""How a test's plan ended."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from benchwarden.definitions.metrics import Metric
from benchwarden.differences.plots import Plot
from benchwarden.errors import PlatformError
from benchwarden.result.acceptance import Acceptance
from benchwarden.result.comparison import Comparison, DefinitionEdits
from benchwarden.result.files import FileCheck, FileComparison
from benchwarden.result.model import Bisection, FailedStep, MetricValue
from benchwarden.result.state import State
from benchwarden.words import sentence


@dataclass(frozen=True)
class JudgedFiles:
    comparison: FileComparison
    plots: Sequence[tuple[FileCheck, Plot]]
    copies: Mapping[str, Path]
    """The files that differ, by their paths in the result's folder for them. The head's first."""
    withheld: Collection[Path] = ()
    """These may hide a secret, so the result gets no copy."""


@dataclass(frozen=True)
class Verdict:
    state: State
    reason: str
    values: list[MetricValue] = field(default_factory=list)
    metrics: list[Metric] = field(default_factory=list)
    """The metrics that were measured or recorded. Empty if the run ended before that."""
    failed_step: FailedStep | None = None
    retry_samples: bool = False
    """Failed samples are the cause, so resuming runs them again."""
    comparison: Comparison | None = None
    edits: DefinitionEdits | None = None
    accepted: list[Acceptance] = field(default_factory=list)
    bisection: Bisection | None = None
    files: JudgedFiles | None = None
    muted: Sequence[str] = ()
    """The targets that were shown and not judged."""

    @classmethod
    def of_error(cls, error: PlatformError | OSError) -> "Verdict":
        said = PlatformError.from_os(error) if isinstance(error, OSError) else error
        return cls(State.ERROR, sentence(str(said)))
