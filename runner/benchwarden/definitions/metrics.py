"""A test's metrics and derived columns."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from graphlib import CycleError, TopologicalSorter
from math import isfinite
from pathlib import Path
from typing import Any, Literal

from benchwarden.definitions.file_names import missing_file
from benchwarden.definitions.schema import MetricKeys, ReferenceKeys
from benchwarden.definitions.yaml_file import YamlFile
from benchwarden.errors import UserError
from benchwarden.result.model import ALL, MetricInfo
from benchwarden.science import expressions
from benchwarden.science.bounds import Amount, Better
from benchwarden.science.measures.catalogue import COUNTS, OF_A_CLASS
from benchwarden.science.measures.measure import Measure, bind, bind_file
from benchwarden.science.measures.options import OptionError
from benchwarden.tables.names import USAGE_COLUMNS
from benchwarden.tables.numbers import parse_number
from benchwarden.words import listing, nearest

Derived = dict[str, expressions.Expression]

TOLERANCE = "tolerance"
_LEVELS = ("mean", "median", "min", "max", "quantile")


@dataclass(frozen=True)
class Metric:
    name: str
    measure: Measure | None = None
    """None for a number that a script records."""
    better: Better = "unknown"
    over: Literal["targets", "rows"] | None = None
    by: str | None = None
    reference: float | str | None = None
    tolerance: Amount | None = None
    custom_keys: dict[str, Any] | None = None
    """The keys of a measure in the test's own file. Reading a test does not import that file."""
    cutoff_direction: Better | None = None
    """The direction of a cutoff without `min_` or `max_`, even if the base overrules `better`."""
    is_by_column: bool = False
    """Whether `by` names a column, so that only the samples tell which groups there are."""
    skips_empty: bool = False
    is_by_case: bool = False
    """Whether it has a value for each case of a suite."""
    where: expressions.Expression | None = None
    """The condition that a row must meet to be measured."""
    uncertainty: float | str | None = None
    """The standard error of the reference, or the parameter that has it."""
    reference_variant: str | None = None
    """The variant whose value is the others' reference."""
    group: str | None = field(default=None, compare=False)
    """The value of the column `by` that it is being measured for."""
    parameters: Mapping[str, str] = field(default_factory=dict, compare=False)
    """The keys that name a parameter, each with that name. `at` fills in their values."""
    measures: Mapping[tuple[str, str], Measure] = field(default_factory=dict, compare=False)
    tolerances: Mapping[tuple[str, str], Amount | None] = field(default_factory=dict, compare=False)
    """Both are keyed by variant and target or group, and are empty if nothing differs."""

    @property
    def selects_rows(self) -> bool:
        return self.is_by_column or self.skips_empty or bool(self.where)

    @property
    def has_reference(self) -> bool:
        return self.reference is not None or self.reference_variant is not None

    @property
    def must_agree(self) -> bool:
        """Whether its reference judges it: within a tolerance, or else within the errors."""
        return self.reference_has_error or (self.has_reference and self.has_tolerance)

    @property
    def reference_has_error(self) -> bool:
        return self.uncertainty is not None or self.reference_variant is not None

    @property
    def without_reference(self) -> "Metric":
        return replace(self, reference=None, uncertainty=None, reference_variant=None)

    def variants_read(self, variant: str) -> list[str]:
        """The variants whose samples its value for this one rests on."""
        return [variant, self.reference_variant] if self.reference_variant else [variant]

    @property
    def is_by_class(self) -> bool:
        """Whether each group is the positive class in turn. Precision needs the others' rows."""
        measure = self.measure
        return bool(measure and measure.name in OF_A_CLASS and self.by in measure.text_columns)

    @property
    def has_tolerance(self) -> bool:
        return bool(self.tolerance) or any(self.tolerances.values())

    def tolerance_at(self, variant: str, name: str) -> Amount | None:
        own = self.tolerances
        return own.get((variant, name), own.get((variant, ALL), self.tolerance))

    def at(self, variant: str, name: str) -> "Metric":
        """The metric as it is measured and judged for one target or group."""
        if not (self.measures or self.tolerances):
            return self._in_group(name)
        measure = self.measures.get((variant, name)) or self.measures.get((variant, ALL))
        tolerance = self.tolerance_at(variant, name)
        lacks_tolerance = TOLERANCE in self.parameters and not self.lists_tolerance(variant, name)
        if (self.measures and not measure) or lacks_tolerance:  # a script has added the target
            names = listing(map(repr, self.parameters.values()))
            raise UserError(
                f"{name} has no parameter {names} for {self.name}. List it as a target."
            )
        return replace(self, measure=measure or self.measure, tolerance=tolerance)._in_group(name)

    def lists_tolerance(self, variant: str, name: str) -> bool:
        return (variant, name) in self.tolerances or (variant, ALL) in self.tolerances

    def _in_group(self, name: str) -> "Metric":
        if not (self.is_by_column and self.measure):
            return self
        if self.is_by_class:
            measure = bind(self.measure.name, self.measure.options | {"positive": name})
            return replace(self, group=name, measure=measure)
        return replace(self, group=name)

    @property
    def columns(self) -> tuple[str, ...]:
        return (*self.measure.numeric_columns, *self.measure.text_columns) if self.measure else ()

    @property
    def all_columns(self) -> tuple[str, ...]:
        """The measure's columns, and those of `where`."""
        return (*self.columns, *sorted(self.where.names if self.where else ()))

    def inputs(self, derived: "Derived") -> set[str]:
        """The program's columns and the parameters that it reads, directly or through formulas."""
        return {name for column in self.all_columns for name in underlying(column, derived)}

    def measured_inputs(self, derived: "Derived") -> set[str]:
        """Like `inputs`, but without those that only choose the rows, as a time often does."""
        return {name for column in self.columns for name in underlying(column, derived)}

    @property
    def counts_rows(self) -> bool:
        measure = self.measure
        return bool(measure and measure.name == "count" and measure.options.keys() == {"column"})

    @property
    def judges_row_count(self) -> bool:
        return self.counts_rows and self.better != "none" and not (self.over or self.where)

    def info(self) -> MetricInfo:
        options = self.measure.options if self.measure else {}
        by_target: dict[str, dict[str, dict[str, Any]]] = {}
        for (variant, name), measure in self.measures.items():
            own = {key: to for key, to in measure.options.items() if key in self.parameters}
            by_target.setdefault(variant, {})[name] = _storable(own)
        for (variant, name), tolerance in self.tolerances.items():
            own = by_target.setdefault(variant, {}).setdefault(name, {})
            own[TOLERANCE] = tolerance and str(tolerance)
        return MetricInfo(
            name=self.name,
            measure=self.measure.name if self.measure else None,
            options={
                key: _storable(to) for key, to in options.items() if key not in self.parameters
            },
            better=self.better,
            over=self.over,
            by=self.by,
            where=self.where.text if self.where else None,
            reference=self.reference,
            uncertainty=self.uncertainty,
            reference_variant=self.reference_variant,
            tolerance=str(self.tolerance) if self.tolerance else None,
            parameters=dict(self.parameters),
            by_target=by_target,
        )


def read_metric(file: YamlFile, name: str, keys: MetricKeys, has_scripts: bool) -> Metric:
    error = partial(metric_error, file, name)
    if keys.by and not keys.over:
        raise error("'by' makes groups, so it needs `over: targets` or `over: rows`.", "by")
    if keys.reference is not None and keys.better in ("higher", "same"):
        raise error("with a 'reference', nearer is better. Remove 'better'.", "better")
    try:
        measure = _measure(file.path.parent, keys, has_scripts)
    except OptionError as wrong:
        raise error(wrong.problem, wrong.key or "measure") from None
    natural: Better = "lower" if keys.reference else measure.better if measure else "unknown"
    if measure and measure.name in _LEVELS and measure.options["column"] in USAGE_COLUMNS:
        natural = "lower"
    if measure and measure.per_sample and keys.over == "targets":
        raise error("over targets there are no samples. Put 'per' on the metric it reads.", "per")
    if keys.where and not measure:
        raise error(
            "a number that a script records has no rows to choose. Remove 'where'.", "where"
        )
    try:
        reference, uncertainty = _known_value(keys.reference) if keys.reference else (None, None)
    except UserError as wrong:
        raise error(wrong.problem, "reference") from None
    try:
        where = None if keys.where is None else expressions.parse(keys.where)
    except UserError as wrong:
        raise error(wrong.problem, "where") from None
    better = keys.better or natural
    custom_keys = _typed(keys.model_extra or {}) if measure and measure.is_own else None
    of_cutoff = "higher" if better == "unknown" and keys.measure in COUNTS else better
    return Metric(
        name,
        measure,
        better,
        keys.over,
        keys.by,
        reference,
        keys.tolerance if isinstance(keys.tolerance, Amount) else None,
        custom_keys,
        cutoff_direction=of_cutoff if measure else None,
        where=where,
        uncertainty=uncertainty,
        reference_variant=keys.reference.variant if keys.reference else None,
    )


def _known_value(keys: ReferenceKeys) -> tuple[float | str | None, float | str | None]:
    """The value and its uncertainty, each as a number or a parameter's name."""
    if (keys.value is None) == (keys.variant is None) or (keys.variant and keys.uncertainty):
        raise UserError(
            "'reference' must be like 5.4, {value: 5.4, uncertainty: 0.1} or {variant: serial}."
        )

    def read(key: str, text: str | None) -> float | str | None:
        number = parse_number(text) if text else None
        if number is not None and not isfinite(number):
            raise UserError(f"'{key}' must be a finite number, not {text}.")
        return text if number is None else number

    if isinstance(uncertainty := read("uncertainty", keys.uncertainty), float) and uncertainty < 0:
        raise UserError("'uncertainty' is a standard error, and cannot be negative.")
    return read("reference", keys.value), uncertainty


def metric_error(file: YamlFile, name: str, problem: str, *key: str) -> UserError:
    return file.error(f"metric '{name}': {problem}", "metrics", name, *key)


def read_columns(file: YamlFile, columns: dict[str, str]) -> Derived:
    derived = {}
    for name, text in columns.items():
        try:
            derived[name] = expressions.parse(text)
        except UserError as wrong:
            raise file.error(f"column '{name}': {wrong.problem}", "columns", name) from None
    # A column may use its own name, which then means the program's column.
    uses = {name: expression.names - {name} for name, expression in derived.items()}
    try:
        TopologicalSorter(uses).prepare()
    except CycleError as cycle:
        circle = cycle.args[1]
        problem = f"columns are made from each other: {' → '.join(circle)}. Break the circle."
        raise file.error(problem, "columns", circle[0]) from None
    return derived


def with_sources(names: Iterable[str], derived: Derived) -> set[str]:
    """The columns, with all the columns and parameters that they are derived from."""
    seen, waiting = set(), list(names)
    while waiting:
        if (each := waiting.pop()) not in seen:
            seen.add(each)
            waiting += derived[each].names if each in derived else ()
    return seen


def underlying(name: str, derived: Derived) -> set[str]:
    """The program's columns and the parameters that a column is derived from."""
    sources = with_sources([name], derived)
    return {each for each in sources if each not in derived or each in derived[each].names}


def _measure(folder: Path, keys: MetricKeys, has_scripts: bool) -> Measure | None:
    options = keys.model_extra or {}
    for key, value in options.items():
        if value is None and (":" in key or ":" not in (keys.measure or "")):
            raise OptionError(f"'{key}' has no value. Write `key: value`, with the space.", key)
        # The measure would only offer its own keys, and a test's own measure accepts any.
        if meant := nearest(key, MetricKeys.model_fields, similarity=0.8):
            raise OptionError(f"unknown key '{key}'. Did you mean '{meant}'?", key)
    if keys.measure is None:
        if options or keys.over or not has_scripts:
            raise OptionError("say which 'measure' it is, such as `measure: mean`.", "measure")
        return None
    if ":" not in keys.measure:
        return bind(keys.measure, options)
    if problem := missing_file(folder, keys.measure.rpartition(":")[0]):
        raise OptionError(problem, "measure")
    return bind_file(keys.measure, _typed(options))


def _typed(value: Any) -> Any:
    """Convert a custom measure's key from text to the type that YAML would have given it."""
    if isinstance(value, list):
        return [_typed(item) for item in value]
    if isinstance(value, dict):
        return {key: _typed(item) for key, item in value.items()}
    if value is None or value.lower() in ("true", "false"):
        return value and value.lower() == "true"
    if (number := parse_number(value)) is None:
        return value
    return int(value) if value.removeprefix("-").isdecimal() and isfinite(number) else number


def _storable(value: Any) -> Any:
    """Replace infinity by text. A custom measure may be given one, but JSON cannot store it."""
    if isinstance(value, list):
        return [_storable(item) for item in value]
    if isinstance(value, dict):
        return {key: _storable(item) for key, item in value.items()}
    return str(value) if isinstance(value, float) and not isfinite(value) else value
