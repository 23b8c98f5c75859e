"""The comparison of numbers, against numpy's."""

import numpy as np
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from benchwarden.arrays.array import Array
from benchwarden.definitions.values import parse_tolerance
from benchwarden.differences.rule import Rule
from benchwarden.differences.tally import Tally
from benchwarden.differences.variables import compare_variables
from benchwarden.science.bounds import Amount

RELATIVE = st.sampled_from([0, 2**-40, 2**-20, 2**-7, 0.5])
ABSOLUTE = st.sampled_from([0, 1e-300, 1e-12, 1e-3, 1.0])
KINDS = st.sampled_from(["f8", ">f8", "f4", "f2", "c16", "i4", "u1"])


def difference(base, head, tolerance):
    tally, sides = Tally(tolerance), ({"a": Array.of("a", each)} for each in (base, head))
    compare_variables(*sides, Rule(tolerance), tally)
    return tally.difference()


@st.composite
def pairs(draw):
    """Two arrays whose elements are equal, near each other, or unrelated."""
    shape, kind = draw(arrays.array_shapes(min_dims=0, min_side=0, max_side=6)), draw(KINDS)
    # numpy calls everything close to a complex number whose size overflows.
    limits = {"max_magnitude": 1e300} if kind == "c16" else {}
    base, other = (draw(arrays.arrays(kind, shape, elements=limits)) for _ in range(2))
    chance = np.random.default_rng(draw(st.integers(0, 2**32)))
    with np.errstate(all="ignore"):
        near = (base * (1 + chance.normal(size=shape) * draw(RELATIVE))).astype(kind)
    return base, np.choose(chance.choice(3, shape, p=[0.3, 0.6, 0.1]), [base, near, other])


@settings(max_examples=400)
@given(pairs(), RELATIVE, ABSOLUTE)
def test_the_same_elements_differ_as_for_numpy(pair, relative, absolute):
    base, head = (np.asarray(each) for each in pair)
    wide = np.result_type(base, float)
    with np.errstate(all="ignore"):
        close = np.isclose(head.astype(wide), base.astype(wide), relative, absolute, equal_nan=True)

    found = difference(base, head, Amount(100 * relative, True, absolute))

    assert (found.differing if found else 0) == np.count_nonzero(~close)
    if found and base.ndim:
        assert not close[tuple(map(int, found.worst.place[2:-1].split(",")))]
    if found and found.passing_tolerance:
        offered = parse_tolerance(yaml.load(found.passing_tolerance, yaml.BaseLoader))
        assert difference(base, head, offered) is None


def test_the_offered_tolerance_is_tight_and_the_worst_element_is_the_furthest_out():
    base = np.linspace(1, 2, 100_000)
    head = base * (1 + 1e-4 * np.sin(np.arange(100_000)))
    head[77_777] = base[77_777] * (1 + 3.05e-4)

    found = difference(base, head, parse_tolerance("0.005%"))

    assert found.differing == np.count_nonzero(~np.isclose(head, base, 5e-5, 0))
    assert (found.worst.place, found.passing_tolerance) == ("a[77777]", "{relative: 0.00031}")
