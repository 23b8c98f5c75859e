from datetime import UTC, datetime

import numpy as np
import pytest

from benchwarden.report.html.history_chart import Point
from benchwarden.report.site.entries import HistoryValue
from benchwarden_app.dashboard.charts import charts_of, with_intervals
from benchwarden_app.dashboard.queries.history import HistoryEntry


def intervals(values, bounds=(None, None)):
    return [point.interval for point in with_intervals([Point("", v) for v in values], bounds)]


@pytest.mark.parametrize("runs", [4, 10, 100])
def test_an_interval_holds_the_true_value_about_19_times_in_20(runs):
    series = np.random.default_rng(3).normal(5, 2, (8000 // runs, runs)).tolist()

    held = [low <= 5 <= high for each in series for low, high in intervals(each)]

    assert 0.94 <= np.mean(held) <= 0.995


def test_an_interval_keeps_within_what_the_metric_can_be():
    found = intervals([1, 0.1, None, 1, 0.2], (0, 1))

    assert found == [(0, 1), (0, 1), None, (0, 1), (0, 1)]


@pytest.mark.parametrize("values", [[1, 2, 3], [1, None, 2, 3], [7] * 9, [1e308, -1e308] * 4])
def test_there_is_no_interval_without_scatter(values):
    assert not any(intervals(values))


def test_a_fresh_regression_does_not_widen_the_intervals_before_it():
    def entry(number, value):
        trouble = "missed" if value < 0.5 else None
        reading = HistoryValue(
            metric="m", variant="default", target="a", value=value, trouble=trouble
        )
        run = {"id": number, "head": "c0ffee1", "finished_at": datetime(2027, 1, 1, tzinfo=UTC)}
        test = {"state": "passed", "platform": "", "definition": "", "deterministic": False}
        return HistoryEntry.model_construct(readings=[reading], bounds={}, **run, **test)

    good = [0.9, 0.95, 0.85, 0.95]
    [chart], _ = charts_of([entry(*each) for each in enumerate([*good, 0.1])], str)

    assert [point.interval for point in chart.trend.points] == [*intervals(good), None]
