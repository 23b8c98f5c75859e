import numpy as np
import pytest
from scipy.stats import binom, norm

from benchwarden.science.calibration import (
    RUNS,
    CutoffCheck,
    choose,
    loss_caught,
    room_for_rounding,
    rounded_down,
)


def normal(count, replicates=512):
    return np.random.default_rng(1).normal(size=(count, replicates * RUNS))


@pytest.mark.parametrize(("second_draw", "draws"), [(True, 2), (False, 1)])
def test_the_rate_is_that_of_all_checks_together(second_draw, draws):
    cutoffs, rates = choose([CutoffCheck(each, second_draw) for each in normal(8)], {}, 0.02)

    assert 1 - np.prod(1 - norm.cdf(cutoffs) ** draws) == pytest.approx(0.02, rel=0.15)
    assert 0.018 < rates.red <= 0.02
    redrawn = 1 - np.prod(norm.sf(cutoffs)) if second_draw else 0
    assert rates.second_draw == pytest.approx(redrawn, rel=0.1)


def test_too_high_in_one_draw_and_too_low_in_the_other_is_red():
    [values] = normal(1)

    cutoffs, _ = choose([CutoffCheck(sign * values, side_of="m") for sign in (1, -1)], {}, 0.005)

    assert norm.cdf(cutoffs).sum() ** 2 == pytest.approx(0.005, rel=0.2)


def test_metrics_that_move_together_do_not_split_the_rate():
    [values] = normal(1)

    cutoffs, _ = choose([CutoffCheck(values)] * 8, {}, 0.005)

    assert norm.cdf(cutoffs[0]) ** 2 == pytest.approx(0.005, rel=0.2)


def test_both_draws_share_what_is_unknown_of_the_code():
    noise, shifts = normal(2)
    values = (noise + np.repeat(shifts[::RUNS], RUNS)) / np.sqrt(2)

    [cutoff], _ = choose([CutoffCheck(values)], {}, 0.005)

    assert cutoff < norm.ppf(np.sqrt(0.005)) - 0.3


def test_allowed_misses_leave_room_for_stricter_cutoffs():
    checks = [CutoffCheck(each, True, ("v", f"t{n}")) for n, each in enumerate(normal(20))]

    cutoffs, _ = choose(checks, {"v": 1}, 0.005)

    each = np.mean(norm.cdf(cutoffs) ** 2)
    assert binom.sf(1, 20, each) == pytest.approx(0.005, rel=0.25)


def test_a_value_at_the_cutoff_passes():
    values = np.random.default_rng(1).choice([0.0, 1, 2], 128 * RUNS, p=[0.05, 0.25, 0.7])

    [cutoff], rates = choose([CutoffCheck(values)], {}, 0.01)

    assert cutoff == 1
    assert rates.red == pytest.approx(0.05**2, rel=0.4)


def test_runs_without_a_value_are_red_whatever_the_cutoff():
    values, lots = normal(2)
    values[lots < norm.ppf(0.2)] = np.nan

    [cutoff], rates = choose([CutoffCheck(values, True, ("v", "t"))], {"v": 1}, 0.01)

    assert rates.undefined == pytest.approx(0.04, rel=0.15)
    assert rates.undefined < rates.red <= rates.undefined + 0.005
    assert -3 < cutoff < -1


def test_the_stated_loss_is_caught_nine_times_in_ten():
    loss = loss_caught(CutoffCheck(normal(1)[0]), -2)

    assert norm.cdf(loss - 2) ** 2 == pytest.approx(0.9, abs=0.01)


@pytest.mark.parametrize(
    ("cutoff", "healthy", "written"),
    [
        (0.51789, 0.77, 0.51),
        (-0.72111, -0.69, -0.722),
        (123456.7, 130000, 123400),
        (3e-20, 3e-20, 3e-20),
    ],
)
def test_rounding_is_lenient_and_short(cutoff, healthy, written):
    assert rounded_down(cutoff, healthy) == written


@pytest.mark.parametrize(
    ("value", "room"), [(-9.123, 0.001), (np.pi, np.pi * 1e-6), (120, 120e-6), (0, 1e-12)]
)
def test_a_constant_has_room_for_another_processor(value, room):
    assert room_for_rounding(value, is_constant=True) == pytest.approx(room)
