"""The levels of a model's test and its groups of checks. Light, since `--inspect` must be quick."""

import re
from enum import Enum, StrEnum
from typing import Literal

ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,99}")
"""What any hub's ids must keep to, since they become names of files and parts of addresses."""

Engine = Literal["docker", "podman", "apptainer"]


class Level(StrEnum):
    INSPECT = "inspect"
    SURFACE = "surface"
    SHALLOW = "shallow"
    DEEP = "deep"

    def includes(self, other: "Level") -> bool:
        return list(Level).index(self) >= list(Level).index(other)


class CheckGroup(Enum):
    """A table on the screen, a section of the JSON report, and a metric of a test directory."""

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


class CheckStatus(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    WARNING = "warning"
    ABSENT = "not passed"
    """An optional field that is not there, which is no failure."""
    SKIPPED = "skipped"
    """The check does not apply to this model."""
    NOT_RUN = "not run"
    """An earlier failure kept it from running."""
