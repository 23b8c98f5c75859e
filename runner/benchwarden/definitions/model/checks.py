"""A model's checks and their groups, and the rows in which a sample reports them."""

from enum import Enum, StrEnum
from typing import NamedTuple

from benchwarden.definitions.model.request import Level


class Group(Enum):
    """A group is a table on the screen, a section of the JSON report, and a metric."""

    METADATA = Level.INSPECT, "Metadata", "metadata_checks"
    FILES = Level.INSPECT, "Files", "model_file_checks"
    CONTENTS = Level.INSPECT, "Contents of the files", "file_validity_check"
    SIZES = Level.INSPECT, "Sizes", "model_size_check"
    RUN = Level.SURFACE, "The example run", "model_run_check"
    JOBS = Level.SURFACE, "The example as a job", "async_model_run_check"
    ROBUSTNESS = Level.SHALLOW, "Robustness", "robustness_check"
    FORMATS = Level.SHALLOW, "Inputs and outputs", "input_output_check"
    CONSISTENCY = Level.SHALLOW, "Consistency", "model_output_consistency_check"
    ROUTES = (
        Level.SHALLOW,
        "Against a direct run.sh",
        "consistency_summary_between_ersilia_and_bash_execution_outputs",
    )
    PERFORMANCE = Level.DEEP, "Performance", "computational_performance_summary"

    def __init__(self, level: Level, title: str, section: str):
        self.level = level
        self.title = title
        self.section = section

    @property
    def metric(self) -> str:
        return self.name.lower()


class ModelCheck(NamedTuple):
    group: Group
    key: str
    """The check's key in the JSON report."""
    title: str


class CheckStatus(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    WARNING = "warning"
    ABSENT = "not passed"
    """An optional field is absent, which is not a failure."""
    SKIPPED = "skipped"
    """The check does not apply to this model."""
    NOT_RUN = "not run"
    """An earlier failure kept it from running."""


class CheckRow(NamedTuple):
    """One check as a row of samples.csv. A cell with nothing to say holds a dash."""

    group: str
    check: str
    outcome: str
    value: str
    details: str
