import numpy as np
import pytest

from benchwarden.science.frame import Arrays, Undefined
from benchwarden.science.measures.measure import bind

HALVED = 0.4 / 2.0 ** np.arange(6)
UNEVEN = np.array([0.5, 0.3, 0.1, 0.08, 0.02])


def measured(steps, values, **keys):
    measure = bind("order", {"x": "h", "y": "u", **keys})
    frame = Arrays({"h": np.array(steps), "u": np.array(values), "seven": np.full(len(steps), 7.0)})
    return measure(frame), measure.remark(frame)


@pytest.mark.parametrize("keys", [{}, {"exact": "7"}, {"exact": "seven"}])
@pytest.mark.parametrize("steps", [HALVED, UNEVEN, UNEVEN[[2, 0, 4]], np.repeat(HALVED, 2)])
@pytest.mark.parametrize("order", [0.5, 1, 2, 4])
def test_a_power_law_gives_its_exponent(order, steps, keys):
    assert measured(steps, 7 - np.pi * steps**order, **keys) == (pytest.approx(order), None)


@pytest.mark.parametrize("keys", [{}, {"exact": 7}])
def test_a_coarse_step_outside_the_asymptotic_range_is_named_and_left_out(keys):
    values = 7 + np.pi * HALVED**2
    values[0] = 30
    order, remark = measured(HALVED, values, **keys)
    assert order == pytest.approx(2)
    assert "outside the asymptotic range, and left out: the step 0.4 " in remark


def test_a_small_term_of_lower_order_is_not_outvoted_by_the_coarse_steps():
    steps = 0.4 / 2.0 ** np.arange(10)
    order, remark = measured(steps, steps**2 + 0.002 * steps, exact=0)
    assert order < 1.5
    assert "no finer step confirms the order" in remark


def test_an_error_that_stalls_above_rounding_is_no_convergence():
    assert measured(HALVED, 7 + np.maximum(HALVED**2, 0.001), exact=7)[0] == pytest.approx(0)


@pytest.mark.parametrize("keys", [{}, {"exact": 7}])
@pytest.mark.parametrize("form", ["{:.8f}", "{:.9g}", "{!r}"])
def test_steps_whose_error_is_rounding_are_named_and_left_out(form, keys):
    steps = 0.1 / 4.0 ** np.arange(8)
    printed = [float(form.format(each)) for each in (7 + np.pi * steps**3).tolist()]
    order, remark = measured(steps, printed, **keys)
    assert order == pytest.approx(3, abs=0.02)
    assert "lost in rounding" in remark


def test_a_printed_error_is_rounding_near_the_machines_precision():
    order, remark = measured(HALVED, [1e-4, 1e-7, 1e-10, 1e-14, 3e-16, 4e-16], exact=0)
    assert order == pytest.approx(np.log2(1000))
    assert "lost in rounding, and left out: the steps 0.05, 0.025 and 0.0125" in remark


def test_a_number_of_cells_in_place_of_the_step_is_pointed_out():
    order, remark = measured(1 / HALVED, HALVED**2, exact=0)
    assert order == pytest.approx(-2)
    assert "1 / x" in remark


@pytest.mark.parametrize(
    ("steps", "values", "keys", "why"),
    [
        ([0.1, 0.1], [1, 2], {"exact": 0}, "over: rows"),
        ([0.2, 0.1], [1, 2], {}, "needs three, or two and the key 'exact'"),
        ([0.2, 0.1, 0], [1, 2, 3], {}, "above 0"),
        ([0.4, 0.2, 0.1], [1, 2, 1.5], {}, "from one side"),
        (HALVED, 7 + np.pi * HALVED.clip(0.1) ** 2, {}, "the same at the steps 0.1 and 0.05"),
        ([0.4, 0.2, 0.1], [7, 7, 7], {"exact": 7}, "lost in rounding"),
    ],
)
def test_it_says_why_there_is_no_order(steps, values, keys, why):
    with pytest.raises(Undefined, match=why):
        measured(steps, np.array(values, float), **keys)
