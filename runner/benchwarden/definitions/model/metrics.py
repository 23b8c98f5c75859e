"""The metrics of a test of models. They read the table that `test-model` writes, a check a row."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import groupby
from typing import Any

from benchwarden.definitions.metrics import Metric
from benchwarden.definitions.model.checks import CheckGroup, CheckStatus, Level
from benchwarden.definitions.model.keys import ModelKeys
from benchwarden.science.bounds import Better
from benchwarden.science.frame import Undefined
from benchwarden.science.measures.measure import bind_own
from benchwarden.words import listing

Columns = Mapping[str, Any]
_COLUMNS = ("group", "check", "outcome", "value", "details")


def model_metrics(model: ModelKeys) -> dict[str, Metric]:
    is_served = model.url or model.source == "dockerhub"
    metrics = [
        # Not judged, or a comparison's reason would give this count and not the check.
        _metric("failed_checks", "checks", _count, "none", outcome=CheckStatus.FAILED.value),
        *(
            _metric(group.metric, "failed checks", _failures, "lower", group=group.metric)
            for group in CheckGroup
            if model.level.includes(group.level) and (is_served or group is not CheckGroup.JOBS)
        ),
        _metric("warnings", "checks", _count, "none", outcome=CheckStatus.WARNING.value),
        # Shown and not judged, unless the test has cutoffs for them: times are noisy.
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
        yield from () if model.url or from_image else ("peak_memory_mb",)


def _rows(columns: Columns, **wanted: str) -> list[dict[str, Any]]:
    cells = zip(*(columns[name] for name in _COLUMNS), strict=True)
    rows = (dict(zip(_COLUMNS, each, strict=True)) for each in cells)
    return [row for row in rows if all(row[key] == value for key, value in wanted.items())]


def _count(columns: Columns, outcome: str) -> float:
    return len(_rows(columns, outcome=outcome))


def _failures(columns: Columns, group: str) -> float:
    """0, or else no value: only that carries a reason to the verdict, the page and GitHub."""
    failed = _rows(columns, group=group, outcome=CheckStatus.FAILED)
    if text := [
        f"{listing(row['check'] for row in rows)} failed: {details}"
        for details, rows in groupby(failed, lambda row: row["details"])
    ]:
        raise Undefined(" ".join(text))
    if _rows(columns, group=group, outcome=CheckStatus.NOT_RUN):
        raise Undefined(_not_run(columns))
    return 0


def _value(key: str, columns: Columns) -> float:
    for row in _rows(columns, check=key, outcome=CheckStatus.PASSED):
        return float(row["value"])
    raise Undefined(_not_run(columns))


def _not_run(columns: Columns) -> str:
    failed = _rows(columns, outcome=CheckStatus.FAILED)
    return f"not run, since {failed[-1]['check']} failed" if failed else "not measured"
