import numpy as np
import pytest
from scipy import stats

from benchwarden.science.bounds import Amount
from benchwarden.science.drift import change_points, drift


@pytest.fixture
def rng():
    return np.random.default_rng(7)


def places(series):
    return [point.index for point in change_points(series)]


def test_a_slope_far_below_the_noise_of_one_step_is_drift(rng):
    values = 0.9 - 0.002 * np.arange(40) + rng.normal(0, 0.015, 40)

    found = drift(values, "higher")

    assert (found.start, found.end) == pytest.approx((0.89, 0.83), abs=0.015)
    assert drift(values, "lower") is None
    assert drift(-values, "lower").p_value == found.p_value


def test_drift_within_the_tolerance_does_not_matter():
    values = np.linspace(-100, -98, 20)

    assert drift(values, "lower", Amount(1, percent=True))
    assert drift(values, "lower", Amount(2, percent=True)) is None


def test_the_p_value_with_ties_is_kendalls(rng):
    values = np.round(rng.normal(0, 1, 200) + np.arange(200) / 150)
    known = stats.kendalltau(np.arange(200), values, alternative="greater").pvalue

    assert drift(values, "lower", false_alarm=0.5).p_value == pytest.approx(known, rel=0.01, abs=0)


@pytest.mark.parametrize("noise", ["normal", "standard_cauchy", "exponential"])
def test_noise_of_any_shape_is_seldom_drift(rng, noise):
    series = getattr(rng, noise)(size=(1000, 30))

    assert 1 <= sum(bool(drift(each, "lower", false_alarm=0.01)) for each in series) <= 18


@pytest.mark.parametrize("count", [6, 10, 30, 300])
def test_noise_seldom_has_a_change_point(rng, count):
    assert sum(bool(places(each)) for each in rng.normal(size=(500, count))) <= 8


def test_a_short_dip_in_a_long_series_is_found_and_a_lone_outlier_is_not(rng):
    values = rng.normal(0.8, 0.01, 2000)
    values[700:703] -= 0.2
    values[1200] = 0
    values[1500:] += 0.05

    assert places(values) == [700, 703, 1500]
    last = change_points(values)[-1]
    assert (last.before, last.after) == pytest.approx((0.8, 0.85), abs=0.002)


def test_without_noise_every_step_counts_and_gaps_keep_their_places():
    assert places([1, 1, None, 1, float("nan"), 1.0001, 1.0001, float("inf"), 3, 3]) == [5, 8]


@pytest.mark.parametrize(
    "series", [[], [None] * 9, [1, 9], [0] * 30, [0.3] * 15 + [0.1 + 0.2] * 15, [1e308, -1e308] * 9]
)
def test_a_trivial_series_has_no_drift_and_no_change_point(series):
    assert (drift(series, "lower"), change_points(series)) == (None, [])
