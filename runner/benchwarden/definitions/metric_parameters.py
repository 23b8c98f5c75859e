"""Metrics whose keys name a parameter, and so differ by target or variant."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, product

from benchwarden.definitions.command import as_text
from benchwarden.definitions.files.targets import Named
from benchwarden.definitions.metrics import TOLERANCE, Metric, metric_error, read_metric
from benchwarden.definitions.schema import MetricKeys
from benchwarden.definitions.values import name_in_braces, parse_tolerance
from benchwarden.definitions.yaml_file import YamlFile
from benchwarden.errors import UserError
from benchwarden.result.model import ALL, DEFAULT_TARGET
from benchwarden.science.measures.catalogue import CATALOGUE
from benchwarden.science.measures.options import NumberOption, OperandOption
from benchwarden.tables.numbers import is_number
from benchwarden.words import suggestion

_Values = tuple[str, ...]


class MetricReader:
    def __init__(
        self, file: YamlFile, targets: Named, variants: Named, has_scripts: bool, is_suite: bool
    ):
        self._file, self._has_scripts, self._is_suite = file, has_scripts, is_suite
        self._targets, self._variants = targets or {DEFAULT_TARGET: {}}, variants
        self.parameters = set(chain(*targets.values(), *variants.values()))

    def read(self, name: str, keys: MetricKeys) -> Metric:
        """Read the metric once for each distinct set of values of the parameters that it names."""
        if isinstance(keys.tolerance, str) and keys.tolerance not in self.parameters:
            hint = suggestion(keys.tolerance, self.parameters) if self.parameters else ""
            problem = f"must be like 0.3 or 1%, or a parameter, not '{keys.tolerance}'. {hint}"
            raise metric_error(self._file, name, f"'{TOLERANCE}' {problem}".strip(), TOLERANCE)
        if not (named := dict(_named_parameters(keys, self.parameters))):
            return read_metric(self._file, name, keys, self._has_scripts)
        by_values: dict[_Values, Metric] = {}
        by_cell = {}
        for cell, values in self._values(name, keys, named).items():
            if values not in by_values:
                by_values[values] = self._with(name, keys, named, values)
            by_cell[cell] = by_values[values]
        first = next(iter(by_values.values()))
        measures = {cell: each.measure for cell, each in by_cell.items() if each.measure}
        tolerances = {cell: each.tolerance for cell, each in by_cell.items()}
        return replace(
            first,
            parameters=named,
            measures=measures if named.keys() - {TOLERANCE} else {},
            tolerance=None if TOLERANCE in named else first.tolerance,
            tolerances=tolerances if TOLERANCE in named else {},
        )

    def _values(
        self, name: str, keys: MetricKeys, named: dict[str, str]
    ) -> dict[tuple[str, str], _Values]:
        """The values by variant and target or group. `ALL` has those that all targets share."""
        error = partial(metric_error, self._file, name)
        found: dict[tuple[str, str], _Values] = {}
        of_variants: dict[str, set[_Values]] = {}
        for variant, target in product(self._variants, self._targets):
            given = {**self._variants[variant], **self._targets[target]}
            for key, parameter in named.items():
                if parameter not in given:
                    is_of_variants = any(parameter in each for each in self._variants.values())
                    lacking = variant if is_of_variants else target
                    raise error(f"'{lacking}' has no parameter '{parameter}'.", key)
            values = tuple(as_text(given[parameter]) for parameter in named.values())
            spans_targets = keys.over or self._is_suite
            group = as_text(given.get(keys.by or "", ALL)) if spans_targets else target
            others = found.setdefault((variant, group), values)
            for key, one, other in zip(named, values, others, strict=True):
                if one != other:
                    problem = f"its targets differ in '{named[key]}', so it has no single '{key}'."
                    raise error(problem, key)
            of_variants.setdefault(variant, set()).add(values)
        return found | {(v, ALL): min(each) for v, each in of_variants.items() if len(each) == 1}

    def _with(self, name: str, keys: MetricKeys, named: dict[str, str], values: _Values) -> Metric:
        update: dict[str, object] = dict(zip(named, values, strict=True))
        pairs = zip(named.values(), values, strict=True)
        where = ", ".join(f"{parameter}: {value}" for parameter, value in pairs)
        try:
            if TOLERANCE in update:
                update[TOLERANCE] = parse_tolerance(update[TOLERANCE])
        except ValueError as wrong:
            problem = f"the parameter '{named[TOLERANCE]}' {wrong}"
            raise metric_error(self._file, name, problem, TOLERANCE) from None
        try:
            return read_metric(self._file, name, keys.model_copy(update=update), self._has_scripts)
        except UserError as wrong:
            problem = f"{wrong.problem} Its parameters are {where}."
            raise UserError(problem, wrong.file, wrong.line) from None


def _named_parameters(keys: MetricKeys, known: Collection[str]) -> Iterator[tuple[str, str]]:
    """Each key with the parameter that it names. Where text would do too, that takes braces."""
    if isinstance(keys.tolerance, str):
        yield TOLERANCE, keys.tolerance
    built_in = CATALOGUE.get(keys.measure or "")
    settings = built_in.settings if built_in else ()
    numbers = {"top", *(each.key for each in settings if isinstance(each, NumberOption))}
    # Which columns are read cannot differ by target, since every sample is checked for them.
    columns = {"score", *(each.key for each in built_in.columns)} if built_in else {"score"}
    columns |= {each.key for each in settings if isinstance(each, OperandOption)}
    for key, value in (keys.model_extra or {}).items():
        is_bare = key in numbers and isinstance(value, str) and not is_number(value)
        name = name_in_braces(value) or (value if is_bare else None)
        if name and name in known and key not in columns:
            yield key, name
