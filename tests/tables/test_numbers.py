import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchwarden.tables.numbers import parse_number


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("-0.1050D+02", -10.5),
        ("0.1-100", 1e-101),
        ("0.25+101", 2.5e100),
        ("−1.5e−3", -0.0015),
        (" +.5 ", 0.5),
        ("１．２５", 1.25),
        ("-Infinity", -math.inf),
    ],
)
def test_numbers_as_programs_write_them(text, value):
    assert parse_number(text) == value


@pytest.mark.parametrize("text", ["", "1_000", "1-100", "1d10", "0x1f", "1,5", "2²", "1e", "5%"])
def test_what_only_resembles_a_number_is_none(text):
    assert parse_number(text) is None


@pytest.mark.parametrize("text", ["nan", "-nan", "NaN", "-nan(ind)", "-1.#IND00"])
def test_nan_comes_back_as_nan(text):
    assert math.isnan(parse_number(text))


@given(st.floats(allow_nan=False))
def test_every_float_survives_with_either_decimal_mark(value):
    assert parse_number(repr(value)) == value
    assert parse_number(repr(value).replace(".", ","), decimal_comma=True) == value
