"""The metrics of a model test, computed from the rows that its sample writes."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import groupby
from typing import Any

from benchwarden.definitions.metrics import Metric
from benchwarden.definitions.model.checks import CheckRow, CheckStatus, Group
from benchwarden.definitions.model.request import Level
from benchwarden.definitions.schema import ModelKeys
from benchwarden.science.bounds import Better
from benchwarden.science.frame import Undefined
from benchwarden.science.measures.measure import bind_own
from benchwarden.words import listing

Columns = Mapping[str, Any]


def model_metrics(model: ModelKeys) -> dict[str, Metric]:
    is_served = model.url or model.source == "dockerhub"
    metrics = [
        # This count is not judged, so that a comparison's reason names the check instead.
        _metric("failed_checks", "checks", _count, "none", outcome=CheckStatus.FAILED.value),
        *(
            _metric(group.metric, "failed checks", _failures, "lower", group=group.metric)
            for group in Group
            if model.level.includes(group.level) and (is_served or group is not Group.JOBS)
        ),
        _metric("warnings", "checks", _count, "none", outcome=CheckStatus.WARNING.value),
        # Times are noisy, so measurements are judged only if the test has cutoffs for them.
        *(_metric(key, "as reported", partial(_value, key), "none") for key in _measured(model)),
    ]
    return {metric.name: metric for metric in metrics}


def _metric(
    name: str, measure: str, function: Callable[..., float], better: Better, **keys: str
) -> Metric:
    return Metric(name, bind_own(measure, function, keys), better)


def _measured(model: ModelKeys) -> Iterator[str]:
    from_image = model.source == "dockerhub"
    yield "directory_size_mb"
    if model.level.includes(Level.SURFACE) and not model.url:
        yield "image_size_mb" if from_image else "environment_size_mb"
    if model.level.includes(Level.DEEP):
        yield from ("startup_seconds", "seconds_per_input")
        if not (model.url or from_image):
            yield "peak_memory_mb"


def _rows(columns: Columns, outcome: str) -> list[CheckRow]:
    rows = map(CheckRow, *(columns[name] for name in CheckRow._fields))
    return [row for row in rows if row.outcome == outcome]


def _count(columns: Columns, outcome: str) -> float:
    return len(_rows(columns, outcome))


def _failures(columns: Columns, group: str) -> float:
    """Return 0 or raise, since only an undefined value carries its reason to the verdict."""
    failed = [row for row in _rows(columns, CheckStatus.FAILED) if row.group == group]
    if reasons := [
        f"{listing(row.check for row in rows)} failed: {details}"
        for details, rows in groupby(failed, lambda row: row.details)
    ]:
        raise Undefined(" ".join(reasons))
    if any(row.group == group for row in _rows(columns, CheckStatus.NOT_RUN)):
        raise Undefined(_not_run(columns))
    return 0


def _value(key: str, columns: Columns) -> float:
    for row in _rows(columns, CheckStatus.PASSED):
        if row.check == key:
            return float(row.value)
    raise Undefined(_not_run(columns))


def _not_run(columns: Columns) -> str:
    failed = _rows(columns, CheckStatus.FAILED)
    return f"not run, since {failed[-1].check} failed" if failed else "not measured"
