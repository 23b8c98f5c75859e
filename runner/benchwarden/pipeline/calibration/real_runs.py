"""The real runs that a calibration is based on."""

from collections.abc import Generator, Sequence
from dataclasses import replace

from benchwarden.definitions.command import parse_command
from benchwarden.definitions.definition import Definition
from benchwarden.pipeline.calibration import forecasts
from benchwarden.pipeline.calibration.forecasts import Forecast
from benchwarden.pipeline.comparison.analysis.sides import JournalSide
from benchwarden.pipeline.engine.commit_runs import CommitRuns
from benchwarden.pipeline.planners.sampling import (
    SAMPLED,
    Counts,
    SamplingPlanner,
    is_sampled_by_count,
)
from benchwarden.pipeline.records.cell_rows import united
from benchwarden.pipeline.records.journal_state import Cell, JournalState
from benchwarden.pipeline.verdicts.failures import Strict, script_failure
from benchwarden.pipeline.verdicts.metric_units import MetricUnits, MixedUnits, as_one
from benchwarden.pipeline.verdicts.metric_values import Measurer
from benchwarden.pipeline.verdicts.verdict import Verdict
from benchwarden.science.bounds import Amount

Gathering = Generator[float, None, list[Forecast] | Verdict]
"""It returns the forecasts, or a verdict that says why the runs cannot be used."""

_WORKING_OUT = "working out the cutoffs"
UnitsOfMetrics = dict[str, dict[Cell, str]]


def is_pooled(test: Definition) -> bool:
    """Whether the samples are exchangeable. `{sample}` may pick a fold or an input."""
    if test.is_exact or not is_sampled_by_count(test):
        return False
    return "sample" not in parse_command(test.keys.command or "").names


def gather(commit_runs: CommitRuns, runs: int, rate: float) -> Gathering:
    return (_pooled if is_pooled(commit_runs.test) else _whole_runs)(commit_runs, runs, rate)


def _counts(test: Definition, runs: int) -> Counts:
    cells = (Cell(variant, target) for variant in test.variants for target in test.targets)
    return dict.fromkeys(cells, runs * test.keys.samples)


def _pooled(commit_runs: CommitRuns, runs: int, rate: float) -> Gathering:
    test, counts = commit_runs.test, _counts(commit_runs.test, runs)
    may_fail = test.keys.allowed_failed_samples
    in_all = may_fail if may_fail.percent else Amount(may_fail.number * runs)
    keys = test.keys.model_copy(update={"allowed_failed_samples": in_all})
    failures = Strict(replace(test, keys=keys))
    verdict = yield from commit_runs.head.follow(SamplingPlanner(test, counts, failures))
    if verdict is not SAMPLED:
        return verdict
    commit_runs.progress.step(test.name, _WORKING_OUT)
    return forecasts.from_samples(test, JournalSide(test, commit_runs.head.journal, counts), rate)


def _whole_runs(commit_runs: CommitRuns, runs: int, rate: float) -> Gathering:
    test = commit_runs.test
    planner = SamplingPlanner(test, _counts(test, 1), Strict(test), close=True)
    each = {"run-1": commit_runs.head}
    each |= {f"run-{n}": commit_runs.again(f"run-{n}") for n in range(2, runs + 1)}

    def trouble(name: str, verdict: Verdict) -> Verdict | None:
        return script_failure(each[name].journal) or (None if verdict is SAMPLED else verdict)

    works = {name: commit_run.follow(planner) for name, commit_run in each.items()}
    verdicts = yield from commit_runs.together(works, lambda *ended: bool(trouble(*ended)))
    for name, verdict in verdicts.items():
        if found := trouble(name, verdict):
            return replace(found, reason=f"In {name} of {runs}: {found.reason}")
    commit_runs.progress.step(test.name, _WORKING_OUT)
    measurers = [Measurer(test, commit_run.journal, 1) for commit_run in each.values()]
    return forecasts.from_whole_runs(test, measurers, rate)


def units_of_runs(
    test: Definition, journals: Sequence[JournalState], forecasts: Sequence[Forecast]
) -> UnitsOfMetrics:
    """Raises MixedUnits unless all samples of all runs agree."""
    runs = [Measurer(test, journal, 1) for journal in journals]
    of_runs = [run.cell_rows.printed_units for run in runs]
    cells = dict.fromkeys(cell for printed in of_runs for cell in printed)
    printed = {cell: united(each.get(cell, {}) for each in of_runs) for cell in cells}
    units, found = MetricUnits(test, runs[0].metrics, printed), UnitsOfMetrics()
    for name, metric in {each.metric.name: each.metric for each in forecasts}.items():
        try:
            found[name] = {
                cell: as_one(units.of(metric, cell.variant, members)) or ""
                for cell, members in runs[0].cells(metric)
            }
        except MixedUnits as why:
            raise MixedUnits(f"{name} can have no cutoff, since {why}") from None
    return found
