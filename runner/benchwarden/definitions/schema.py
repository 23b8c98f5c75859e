"""The keys of `test.yml`."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, NonNegativeInt, PositiveInt

from benchwarden.definitions.model.keys import Model
from benchwarden.definitions.values import (
    Allowance,
    Duration,
    Rate,
    ShellLines,
    Size,
    Tolerance,
    Variables,
    Words,
)
from benchwarden.definitions.yaml_file import Schema
from benchwarden.science.bounds import Amount, StatedBetter
from benchwarden.tables.numbers import AMBIGUOUS

MAX_SAMPLES = 500_000
"""The most samples in one draw of a test on one commit. The driver holds about 1 kB for each."""
MAX_VALUES = 500_000
"""The most values in one test: targets times variants times metrics."""
ROWS = "rows"
"""The word in `ignore` that says that the number of rows may change."""


def _all_inside(patterns: list[str]) -> list[str]:
    for each in patterns:
        if not each.strip("./") or each.startswith("/") or ".." in each.split("/"):
            raise ValueError(f"must name files inside its folder, not '{each}'.")
        if any("**" in part and part != "**" for part in each.split("/")):
            raise ValueError(f"can have ** only for whole folders, as in **/*.pdb, not '{each}'.")
    return patterns


def _ignorable(names: list[str]) -> list[str]:
    for name in names:
        if name != ROWS:
            raise ValueError(f"can only name {ROWS}, not '{name}'.")
    return names


def _ungrouped(count: Any) -> Any:
    if isinstance(count, str) and AMBIGUOUS.fullmatch(count):
        raise ValueError(f"is '{count}', which can be read in two ways. Write only digits.")
    return count


class Resources(Schema):
    """What one sample needs."""

    cpus: PositiveInt = 1
    ranks: PositiveInt = 1
    gpus: NonNegativeInt = 0
    memory: Size | None = None
    time: Duration | None = None
    exclusive: bool = False
    """No other test runs on this machine meanwhile, and no other job on a cluster's node."""


class DataSet(Schema):
    version: str = ""


class MetricKeys(Schema):
    """The keys that all metrics have. Any others belong to the measure."""

    model_config = ConfigDict(extra="allow")

    measure: str | None = None
    over: Literal["targets", "rows"] | None = None
    by: str | None = None
    better: StatedBetter | None = None
    reference: str | None = None
    tolerance: Tolerance | None = None


class TestKeys(Schema):
    targets: Any = None
    variants: Any = None
    samples: Annotated[int, BeforeValidator(_ungrouped), Field(gt=0, le=MAX_SAMPLES)] = 1
    command: ShellLines | None = None
    workdir: Literal["empty", "source"] = "empty"
    metrics: dict[str, MetricKeys] = {}
    columns: dict[str, str] = {}
    resources: Resources = Resources()
    platforms: Words = []
    keep: Annotated[Words, AfterValidator(_all_inside)] = []
    under_test: Annotated[Words, AfterValidator(_all_inside)] = []
    deterministic: bool = False
    resample: Literal["samples", "rows", "targets"] = "samples"
    ignore: Annotated[Words, AfterValidator(_ignorable)] = []
    false_alarm: Rate | None = None
    allowed_misses: Allowance = Amount(0)
    allowed_failed_samples: Allowance = Amount(0)
    expected_failures: str | None = None
    data: dict[str, DataSet] = {}
    env: Variables = {}
    build: ShellLines | None = None
    install: Words | None = None
    python: str | None = None
    model: Model | None = None
