"""The study in tests/benchmarks/, small. So few trials only show that nothing is far off."""

import pytest

from tests.benchmarks.study import Figure
from tests.benchmarks.study.__main__ import main
from tests.benchmarks.study.rows import ROWS, study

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


@pytest.mark.parametrize(
    ("row", "trials"),
    [
        ("identical/search/200", 1),
        ("identical/stored/dock/1000", 1),
        ("pairs/search/rounding", 8),
        ("pairs/classify/opposite", 15),
        ("unjudged/classify/correlated", 8),
        ("harm/metropolis_sign/20", 6),
        ("harm/hbond_sign", 3),
        ("harm/penalty", 6),
        ("naming/uncorrelated", 6),
        ("bisect/rounding-before", 4),
    ],
)
def test_identical_changed_and_worse_are_told_apart_on_real_samples(row, trials):
    assert [str(each) for each in study(row, trials) if not each.is_met] == []


@pytest.mark.parametrize(("value", "code"), [(0.01, 0), (0.02, 1), (float("nan"), 1)])
def test_the_study_fails_if_a_figure_misses_its_limit(monkeypatch, value, code):
    monkeypatch.setitem(ROWS, "planted", lambda *_: [Figure("false alarms", value, 0.01)])
    monkeypatch.setattr("sys.argv", ["study", "planted"])
    assert main() == code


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
