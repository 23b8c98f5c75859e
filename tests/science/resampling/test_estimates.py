import numpy as np
import pytest
from scipy import stats

from benchwarden.science.frame import Arrays
from benchwarden.science.measures.measure import bind
from benchwarden.science.resampling.estimates import estimate_from_units
from benchwarden.science.resampling.units import Units


def estimate(values, name="mean", **options):
    units = Units.of(Arrays({"x": np.array(values, float)}), np.arange(len(values)))
    return estimate_from_units(bind(name, {"column": "x", **options}), units)


def test_a_mean_is_beyond_its_tolerance_where_students_t_says_so():
    values = np.random.default_rng(1).normal(10, size=9)
    chance = stats.ttest_1samp(values, 9, alternative="greater").pvalue
    assert estimate(values).error == pytest.approx(stats.sem(values))
    assert estimate(values).agreement(0, 9, 1.01 * chance) == "beyond"
    assert estimate(values).agreement(0, 9, 0.99 * chance) == "undecided"


@pytest.mark.parametrize(
    ("samples", "reference", "agreement"),
    [(8, 0.9, "undecided"), (200, 0.9, "beyond"), (8, 1, "undecided"), (200, 1, "within")],
)
def test_a_run_of_hits_is_not_free_of_noise(samples, reference, agreement):
    found = estimate([1] * samples, "fraction", above=1)
    assert found.agreement(reference, 0.05, 0.01) == agreement


@pytest.mark.parametrize("value", [0, 1, -76.4])
def test_a_conserved_quantity_meets_a_tiny_tolerance(value):
    assert estimate([value] * 3).agreement(value, 1e-9, 0.01) == "within"
    assert estimate([value] * 3).agreement(value + 2, 1e-9, 0.01) == "beyond"
