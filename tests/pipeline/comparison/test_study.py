"""The study in tests/benchmarks/, small. So few trials only show that nothing is far off."""

import pytest

from tests.benchmarks.study.rows import study

pytestmark = pytest.mark.slow


def figures(row, trials):
    return {figure.what: figure.value for figure in study(row, trials)}


@pytest.mark.parametrize("data", ["lj", "docking", "heavy-tailed", "tied", "3-replicates"])
def test_false_alarms_are_rarer_than_with_a_fixed_rule(data):
    found = figures(f"no-change/{data}", 60)
    assert found["false alarms"] <= 2 / 60
    assert found['"fell 10%"'] > 0.25


@pytest.mark.parametrize("condition", ["step_0.1", "vina_hbond_sign", "vina_repulsion_typo"])
def test_real_regressions_are_caught_with_a_fraction_of_the_samples(condition):
    found = figures(f"catch/{condition}", 25)
    assert (found["caught"], found["samples"] <= 0.3) == (1, True)


def test_tolerances_save_most_samples_and_let_no_loss_of_their_size_pass():
    healthy = figures("saving/lj", 30)
    assert healthy["samples"] <= 0.23 and healthy["unchanged"] > 0.9
    assert figures("tolerance/LJ11", 30)["unchanged"] < 0.15


@pytest.mark.parametrize("kind", ["bit-for-bit", "other-noise", "unseeded"])
def test_a_base_that_has_drifted_turns_nothing_green(kind):
    assert figures(f"drift/{kind}/20", 20)["green against the stale base"] == 0


def test_bisecting_is_right_and_cheap():
    planted, nothing = figures("bisect/step_0.1", 12), figures("bisect/nothing", 12)
    assert planted["right"] == nothing["no real change"] == pytest.approx(1)
    assert planted["samples"] <= 125


def test_a_mean_of_zero_that_must_stay_is_quiet_and_caught_both_ways():
    found = figures("same/zero", 30)
    assert found["false alarms"] + found["inconclusive"] <= 1 / 30
    assert min(found["a rise caught"], found["a fall caught"]) > 0.9


@pytest.mark.parametrize("kind", ["worst", "spread"])
def test_a_recorded_number_that_depends_on_its_samples_count_is_quiet_and_caught(kind):
    found = figures(f"recorded/{kind}/50", 15)
    assert (found["false alarms"] <= 1 / 15, found["caught"]) == (True, 1)
