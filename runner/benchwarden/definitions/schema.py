"""The keys of `test.yml`."""

import re
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveInt,
    StringConstraints,
)

from benchwarden.definitions.command import Shell
from benchwarden.definitions.data_set import DataSet
from benchwarden.definitions.environment import EnvironmentKey
from benchwarden.definitions.model.request import ID, Engine, Level
from benchwarden.definitions.reading import ReadKeys
from benchwarden.definitions.structures import StructureKeys
from benchwarden.definitions.values import (
    Allowance,
    Duration,
    Rate,
    ShellLines,
    Size,
    Tolerance,
    ToleranceOrParameter,
    Variables,
    Words,
    all_inside,
)
from benchwarden.definitions.yaml_file import Schema
from benchwarden.differences.rule import Rule
from benchwarden.science.bounds import Amount, StatedBetter
from benchwarden.tables.numbers import AMBIGUOUS

MAX_SAMPLES = 500_000
"""The most samples in one draw of a test on one commit. The driver holds about 1 kB for each."""
MAX_VALUES = 500_000
"""The most values in one test: targets times variants times metrics."""
MAX_GROUPS = 50_000
"""The most values of a column that a metric is measured `by`, such as the cases of a suite."""
ROWS = "rows"
"""The word in `ignore` that says that the number of rows may change."""


def _ungrouped(count: Any) -> Any:
    if isinstance(count, str) and AMBIGUOUS.fullmatch(count):
        raise ValueError(f"is '{count}', which can be read in two ways. Write only digits.")
    return count


_SampleCount = Annotated[int, BeforeValidator(_ungrouped), Field(gt=0, le=MAX_SAMPLES)]


class Resources(Schema):
    """What one sample needs."""

    cpus: PositiveInt = 1
    ranks: PositiveInt = 1
    gpus: NonNegativeInt = 0
    memory: Size | None = None
    time: Duration | None = None
    exclusive: bool = False
    """No other test runs on this machine meanwhile, and no other job on a cluster's node."""


class ReferenceKeys(Schema):
    """A known value or another variant. `value` and `uncertainty` may name parameters."""

    value: str | None = None
    uncertainty: str | None = None
    variant: str | None = None


def _as_reference(given: Any) -> Any:
    return {"value": given} if isinstance(given, str) else given


class MetricKeys(Schema):
    """The keys that all metrics have. Any others belong to the measure."""

    model_config = ConfigDict(extra="allow")

    measure: str | None = None
    over: Literal["targets", "rows"] | None = None
    by: str | None = None
    better: StatedBetter | None = None
    where: str | None = None
    reference: Annotated[ReferenceKeys, BeforeValidator(_as_reference)] | None = None
    tolerance: ToleranceOrParameter | None = None


_ColumnName = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class PlotKeys(Schema):
    x: _ColumnName
    y: _ColumnName
    kind: Literal["scatter", "series"] = "scatter"
    over: Literal["targets", "rows"] | None = None


def _regular_expressions(patterns: list[str]) -> list[str]:
    for each in patterns:
        try:
            re.compile(each)
        except (re.error, OverflowError, RecursionError) as error:
            raise ValueError(f"has '{each}', which is no regular expression: {error}.") from None
    return patterns


class FileKeys(Schema):
    tolerance: Tolerance = Amount(0)
    variables: Words = []
    ignore: Words = []
    skip_lines: Annotated[Words, AfterValidator(_regular_expressions)] = []
    key: Words = []

    def rule(self) -> Rule:
        lists = (self.variables, self.ignore, self.skip_lines, self.key)
        return Rule(self.tolerance, *map(tuple, lists))


def _by_pattern(given: Any) -> Any:
    """Files that must be equal need no keys, so a name or a list of names will do."""
    names = [given] if isinstance(given, str) else given
    if isinstance(names, list) and all(isinstance(each, str) for each in names):
        given = dict.fromkeys(names)
    if isinstance(given, dict):
        all_inside(list(given))
        if named := next((each for each in given if re.search(r"\{[\w.]+\}", each)), None):
            raise ValueError(f"has '{named}', but takes no placeholder. Write * in its place.")
    return given


def _model_id(id: str) -> str:
    if not ID.fullmatch(id):
        raise ValueError(f"must be an id such as eos3b5e, not '{id}'. For a folder, use 'path'.")
    return id


class ModelKeys(Schema):
    path: str | None = None
    id: Annotated[str, AfterValidator(_model_id)] | None = None
    ids: Annotated[Words, AfterValidator(lambda ids: list(map(_model_id, ids)))] = Field(
        default_factory=list
    )
    level: Level = Level.INSPECT
    source: Literal["github", "s3", "dockerhub"] | None = None
    url: str | None = None
    version: str | None = None
    permissive: bool = False
    remove: bool = False
    network: bool = False
    inputs: str | None = None
    timeout: Duration | None = None
    setup_timeout: Duration | None = None
    hub: str | None = None
    owner: str | None = None
    bucket: str | None = None
    image: str | None = None
    engine: Engine | None = None


def _with_model_defaults(given: Any) -> Any:
    """The repository's own model is run by default, since only a run shows some faults."""
    if isinstance(given, dict) and given.get("path") is not None and given.get("level") is None:
        return given | {"level": Level.SURFACE}
    return {"ids": given} if isinstance(given, str | list) else given


INHERITED = ("build", "environment", "install", "python")
"""The keys that a test takes from benchwarden.yml, unless it sets them."""


class TestKeys(Schema):
    targets: Any = None
    variants: Any = None
    samples: _SampleCount = 1
    max_samples: _SampleCount | None = None
    shell: Shell = "bash"
    command: ShellLines | None = None
    read: ReadKeys = ReadKeys()
    prepare: ShellLines | None = None
    prepare_resources: Resources | None = None
    workdir: Literal["empty", "source"] = "empty"
    metrics: dict[str, MetricKeys] = {}
    files: Annotated[dict[str, FileKeys], BeforeValidator(_by_pattern)] = {}
    plots: dict[str, PlotKeys] = {}
    structures: StructureKeys | None = None
    references: str | None = None
    columns: dict[str, str] = {}
    resources: Resources = Resources()
    platforms: Words = []
    keep: Annotated[Words, AfterValidator(all_inside)] = []
    under_test: Annotated[Words, AfterValidator(all_inside)] = []
    deterministic: bool = False
    resample: Literal["samples", "rows", "targets"] = "samples"
    ignore: Words = []
    false_alarm: Rate | None = None
    allowed_misses: Allowance = Amount(0)
    allowed_failed_samples: Allowance = Amount(0)
    expected_failures: str | None = None
    muted: Words = []
    data: dict[str, DataSet] = {}
    env: Variables = {}
    build: ShellLines | None = None
    environment: EnvironmentKey | None = None
    install: Words | None = None
    python: str | None = None
    model: Annotated[ModelKeys, BeforeValidator(_with_model_defaults)] | None = None
