import numpy as np
import pytest

from benchwarden.report.history import Point
from benchwarden_app.dashboard.history import with_intervals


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
def test_there_is_none_without_scatter_to_go_by(values):
    assert not any(intervals(values))
