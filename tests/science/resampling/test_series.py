import numpy as np
import pytest

from benchwarden.science.frame import Arrays
from benchwarden.science.measures.measure import bind
from benchwarden.science.resampling.series import TooShort, correlation_of
from benchwarden.science.resampling.units import Units
from tests.benchmarks.study.rows import study
from tests.benchmarks.study.series import MEAN, autoregressive, estimate_of, true_error


@pytest.fixture
def chance():
    return np.random.default_rng(5)


def rows_of(samples=1, **columns):
    count = len(next(iter(columns.values())))
    return Units.of(Arrays(columns), np.arange(count) * samples // count)


def unit_of(measure, *sides, paired=False):
    return correlation_of(measure, [sides], paired).units(sides[:1])[1]


@pytest.mark.parametrize("correlation", [0.5, 0.95])
def test_the_effective_size_and_the_error_are_those_of_the_process(correlation, chance):
    x, error = autoregressive(correlation, 40_000, chance), true_error(correlation, 40_000)
    assert correlation_of(MEAN, [[rows_of(x=x)]]).effective == pytest.approx(error**-2, rel=0.2)
    assert estimate_of(x).error == pytest.approx(error, rel=0.2)


def test_the_error_agrees_with_that_of_arviz():
    found = {each.what: each.value for each in study("series/arviz/0.5/500", 40)}
    assert found["series within 20% of it"] >= 0.95


def test_a_correlated_series_raises_few_false_alarms_and_shows_a_real_shift():
    assert [str(each) for each in study("series/mean/0.95/10000", 20) if not each.is_met] == []


def test_independent_rows_are_never_too_short(chance):
    for count in (5, 8, 12, 30, 100) * 40:
        assert unit_of(MEAN, rows_of(x=chance.lognormal(size=count))) in ("row", "block")


def test_a_weak_correlation_that_lasts_long_is_found(chance):
    x = chance.normal(size=20_000) + 0.15 * autoregressive(0.99, 20_000, chance)
    assert correlation_of(MEAN, [[rows_of(x=x)]]).effective < 12_000


def test_short_series_count_as_whole_samples_if_there_are_enough(chance):
    x = np.concatenate([level + autoregressive(0.9, 100, chance) for level in (0, 3, 6, 9)])
    assert unit_of(MEAN, rows_of(4, x=x)) == "sample"
    with pytest.raises(TooShort, match="400 rows are so correlated"):
        unit_of(MEAN, rows_of(2, x=x))


@pytest.mark.parametrize(
    "measure", [MEAN, bind("pearson", {"x": "x", "y": "y"}), bind("slope", {"x": "x", "y": "y"})]
)
def test_sorted_rows_are_no_series(measure, chance):
    x = np.sort(chance.normal(size=300))
    assert unit_of(measure, rows_of(x=x, y=x + chance.normal(size=300))) == "row"


@pytest.mark.parametrize(("scatter", "unit"), [(0, "row"), (1, "sample")])
def test_falling_series_at_levels_of_their_own_are_no_sorted_rows(scatter, unit, chance):
    for _ in range(20):
        x = np.sort(chance.normal(size=(6, 200)))[:, ::-1] + scatter * chance.normal(size=(6, 1))
        assert unit_of(MEAN, rows_of(6, x=x.ravel())) == unit


@pytest.mark.parametrize("name", ["slope", "pearson"])
def test_a_column_of_time_does_not_make_a_series_look_sorted(name, chance):
    walk = rows_of(t=np.arange(300.0), y=np.cumsum(chance.exponential(size=300)))
    with pytest.raises(TooShort):
        unit_of(bind(name, {"x": "t", "y": "y"}), walk)


def test_of_paired_rows_only_the_differences_count(chance):
    truth, mae = autoregressive(0.99, 300, chance), bind("mae", {"x": "x", "y": "y"})
    sides = [rows_of(x=truth + chance.normal(0, 0.1, 300), y=truth) for _ in range(2)]
    assert correlation_of(mae, [sides], paired=True).effective > 200
    assert correlation_of(mae, [sides]).is_too_short
