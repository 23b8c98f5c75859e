"""Ranks the variants of stored results."""

import tempfile
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

from benchwarden.definitions.definition import Definition
from benchwarden.definitions.loader import load_definition
from benchwarden.definitions.metrics import Metric
from benchwarden.definitions.project import find_root, load_project
from benchwarden.errors import UserError
from benchwarden.pipeline.comparison.analysis.hypotheses import hypotheses_of
from benchwarden.pipeline.comparison.analysis.sides import Side
from benchwarden.pipeline.comparison.analysis.stored_sides import ResultSide
from benchwarden.pipeline.output.capture import restore_test
from benchwarden.pipeline.records.journal_state import Cell
from benchwarden.pipeline.runs.folder import default_state
from benchwarden.result.model import ALL, DEFAULT_TARGET, MetricInfo, Result
from benchwarden.result.store import CAPTURE_FOLDER
from benchwarden.science.ranking import Contest, Ranking, Resampled, rank
from benchwarden.science.resampling.contrasts import Mean
from benchwarden.science.resampling.units import Units
from benchwarden.words import counted, listing

FALSE_ALARM = 0.01
_MOST_TARGETS = 200
"""With more targets a paired test has enough power, and permuting samples would be slow."""


def rank_results(results: Mapping[Path, Result]) -> tuple[Ranking, list[str]]:
    """Rank the results, given by their files. The notes say what was left out or unreadable."""
    notes: list[str] = []
    groups: dict[tuple[str, str], list[_Run]] = {}
    for file, result in sorted(results.items(), key=lambda each: _age(each[1])):
        if why := _why_not(result):
            notes.append(f"{result.test} is left out: {why}.")
        else:
            key = _code(result), _identity(result)
            groups.setdefault(key, []).append(_Run(file.parent, result, notes))
    # The version of the code that was tried last comes first.
    codes = list(dict.fromkeys(code for code, _ in groups))[::-1]
    ordered = sorted(groups.items(), key=lambda each: (codes.index(each[0][0]), each[0][1]))
    contests = list(_contests(dict(ordered), notes))
    if not contests:
        why = " ".join(list(dict.fromkeys(notes))[:5])
        raise UserError(f"there is nothing to rank. {why} Run a test that has `variants`.")
    ranking = rank(contests, FALSE_ALARM)
    if not any(each.targets for each in ranking.tests):
        raise UserError("no target has a value for every variant. Fix the failed runs first.")
    if not ranking.standings[1:] and not ranking.standings[0].wins:
        raise UserError("no two variants have values from the same code. Run them on one commit.")
    return ranking, list(dict.fromkeys(notes))


@dataclass(eq=False)
class _Run:
    folder: Path
    result: Result
    notes: list[str]

    @property
    def headline(self) -> MetricInfo:
        return self.result.definition.metrics[0]

    @cached_property
    def values(self) -> dict[str, dict[str, float]]:
        """The first metric's values, by variant and target."""
        found: dict[str, dict[str, float]] = {}
        muted = () if self.headline.over else self.result.definition.muted
        for each in self.result.metrics:
            if each.metric == self.headline.name and each.target not in muted:
                of_variant = found.setdefault(each.variant, {})
                if each.first_draw is not None:
                    of_variant[each.target] = each.first_draw
        return {variant: values for variant, values in found.items() if values}

    def references(self, variant: str) -> dict[str, float | None]:
        values = (each for each in self.result.metrics if each.metric == self.headline.name)
        return {each.target: each.reference for each in values if each.variant == variant}

    @cached_property
    def samples(self) -> tuple[Definition, Side] | None:
        try:
            test = _captured_test(self.folder / CAPTURE_FOLDER, self.result)
            return test, ResultSide(test, self.result, self.folder)
        except (UserError, OSError) as error:
            why = error.problem if isinstance(error, UserError) else f"{error.strerror}."
            self.notes.append(f"{self.result.test}: its samples are not used: {why}")
            return None


class _Renamed(Side):
    """One variant's samples under another's name, so that the two can be compared as sides."""

    def __init__(self, side: Side, variant: str, name: str, headline: MetricInfo, most: int | None):
        """The values rest on the first `most` samples of a target, or for None on all."""
        self._side, self._variant, self._most = side, variant, most
        needs_all = headline.over == "targets"
        self.metrics = {n: m for n, m in side.metrics.items() if n == headline.name or needs_all}
        self.recorded = {
            metric: {Cell(name, c.target): n for c, n in numbers.items() if c.variant == variant}
            for metric, numbers in side.recorded.items()
        }
        self.targets = {name: side.targets.get(variant, [])}
        self.is_linked = side.is_linked

    def units(self, metric: Metric, cell: Cell) -> Units | None:
        units = self._side.units(metric, Cell(self._variant, cell.target))
        return units.first(self._most) if units and self._most else units


def _age(result: Result) -> tuple[float, str]:
    return result.run.started.timestamp(), result.run.id


def _why_not(result: Result) -> str | None:
    if not result.state.has_verdict:
        return "it did not finish"
    if why := result.run.why_not_whole:
        return why
    if result.bisection:
        return "it is a bisection"
    if not result.definition.metrics or not result.metrics:
        return "it measured nothing"
    if (headline := result.definition.metrics[0]).better == "same":
        return f"its first metric, {headline.name}, must stay the same, so no value is the best"
    if headline.reference_variant:
        return f"its first metric, {headline.name}, only says whether the variants agree"
    if headline.better in ("none", "unknown"):
        return f"its first metric, {headline.name}, does not say which way is `better`"
    return None


def _code(result: Result) -> str:
    """The version of the code, in words. Uncommitted code is known to be the same only in a run."""
    run = result.run
    if not run.head:
        return f"the code of run {run.id}"
    return f"commit {run.head[:10]}" + (f" with the edits of run {run.id}" if run.dirty else "")


def _identity(result: Result) -> str:
    """What two runs of the same code must have in common for their values to be comparable."""
    definition = result.definition
    metric = definition.metrics[0].model_dump(exclude={"tolerance", "by_target"})
    data = sorted(definition.data.items())
    return repr([result.test, result.run.platform, metric, data, definition.samples])


def _contests(groups: Mapping[tuple[str, str], list[_Run]], notes: list[str]) -> Iterator[Contest]:
    """`groups` has the runs by their code and identity."""
    seen: Counter[tuple[str, str]] = Counter()
    variants: dict[str, set[str]] = {}
    for (_, identity), runs in groups.items():
        variants.setdefault(identity, set()).update(*(run.values for run in runs))
    for (code, identity), runs in groups.items():
        result, headline = runs[0].result, runs[0].headline
        name = result.test + (f" ({result.run.platform})" if result.run.platform else "")
        latest = {variant: run for run in runs for variant in run.values}
        # A single variant gets a row if other code has another one.
        if not latest or len(variants[identity]) < 2:
            notes.append(f"{name} is left out: no two variants have values that are comparable.")
            continue
        if units := _differing_units(latest):
            notes.append(f"{name} is left out: its variants print {headline.name} {units}.")
            continue
        seen[code, name] += 1
        if seen[code, name] > 1:
            notes.append(f"{name} has several rows: its runs differ in metric, data or samples.")
            name += f" #{seen[code, name]}"
        if twice := [v for v in latest if sum(v in run.values for run in runs) > 1]:
            notes.append(f"{name}: only the latest run of {listing(twice)} counts.")
        ran = dict.fromkeys(variant for run in runs for variant in run.result.definition.variants)
        if lost := [variant for variant in ran if variant not in latest]:
            notes.append(f"{name}: there is no value of {listing(lost)}.")
        values = {variant: run.values[variant] for variant, run in latest.items()}
        yield Contest(
            name,
            headline.name,
            headline.better,
            values,
            partial(_resampled, latest),
            code=code,
            source=_source([run.result for run in runs if run in latest.values()]),
            renamed={each: f"{each} of {result.test}" for each in (ALL, DEFAULT_TARGET)},
        )


def _source(results: Sequence[Result]) -> str:
    """The samples behind a value, which omit second draws and a comparison's further samples."""
    days = dict.fromkeys(each.run.started.date().isoformat() for each in results)
    may_differ = any(e.samples.failed or e.comparison or e.definition.scripts for e in results)
    samples = counted(results[0].definition.samples, "sample")
    return f"{'up to ' * may_differ}{samples} a target, on {listing(days)}"


def _differing_units(runs: Mapping[str, _Run]) -> str | None:
    units: dict[str, set[str]] = {}
    for run in set(runs.values()):
        for each in run.result.metrics:
            if each.unit and each.metric == run.headline.name and runs.get(each.variant) is run:
                units.setdefault(each.target, set()).add(each.unit)
    return next((f"in {listing(sorted(u))}" for u in units.values() if len(u) > 1), None)


def _resampled(
    runs: Mapping[str, _Run], first: str, second: str, targets: Sequence[str]
) -> Resampled | None:
    one, other = runs[first], runs[second]
    headline = one.headline
    if one.result.definition.deterministic or not headline.measure or len(targets) > _MOST_TARGETS:
        return None
    # Samples that aim at different references are not exchangeable, however good both are.
    references = one.references(first), other.references(second)
    if any(references[0][target] != references[1][target] for target in targets):
        return None
    if any(headline.at(first, t).options != other.headline.at(second, t).options for t in targets):
        return None
    if not one.samples or not other.samples:
        return None
    (test, of_first), (_, of_second) = one.samples, other.samples
    most = None if test.scripts_may_give_numbers else one.result.definition.samples
    sides = (
        _Renamed(of_first, first, first, headline, most),
        _Renamed(of_second, second, first, headline, most),
    )
    try:
        asked = [each for each in hypotheses_of(test, *sides) if each.metric.name == headline.name]
    except UserError as error:
        one.notes.append(f"{one.result.test}: its samples are not used: {error.problem}")
        return None
    by_target = {each.cell.target: each for each in asked if not each.averaged}
    contrasts = [q.contrast for t in targets if (q := by_target.get(t)) and q.contrast]
    if len(contrasts) < len(targets):
        return None
    return Resampled(Mean(contrasts), f"{by_target[targets[0]].unit}s")


def _captured_test(captured: Path, result: Result) -> Definition:
    if not captured.is_dir():
        raise UserError("there is no protocol capture.")
    with tempfile.TemporaryDirectory() as scratch:
        folder, today = Path(scratch), find_root(Path.cwd()) / (result.definition.path or "")
        restore_test(captured, folder, [today], default_state())
        test = load_definition(load_project(folder), result.test, folder)
    # A result may come from anyone, so its own measures are never loaded.
    if any(metric.custom_keys is not None for metric in test.metrics.values()):
        raise UserError("it has a measure of its own, and no code of a result is run.")
    return test
