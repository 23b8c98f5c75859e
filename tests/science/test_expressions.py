import math
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchwarden.errors import UserError
from benchwarden.science.expressions import FUNCTIONS, parse

pytestmark = pytest.mark.filterwarnings("error")


def evaluate(text):
    return parse(text).evaluate(lambda _: np.array([-1.0, 4.0])).tolist()


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("1 + 2 * 3 ^ 2", 19),
        ("-2^2 + 2**3**2", 508),
        ("7 // 2 + 7 % 4 − 1e-1", 5.9),
        ("cos(pi) + log(8, 2) + ln(exp(2))", 4),
        ("round(1.26, 1)", 1.3),
        ("(x > 0) + (x > -5)", [1, 2]),
        ("-2 < x <= 0", [1, 0]),
        ("not x > 0 or x == 5", [1, 0]),
        ("min(x, 2, 3) + clip(x, 0, 1)", [-1, 3]),
        ("where(x > 0, sqrt(x), 0)", [0, 2]),
        ("sqrt(x) if x > 0 else 9", [9, 2]),
        ("x > 0 and log(x) > 1", [0, 1]),
    ],
)
def test_arithmetic(text, value):
    assert evaluate(text) == pytest.approx(value)


@pytest.mark.parametrize(
    "text", ["log(x) > 0", "not log(x)", "where(log(x), 1, 2)", "max(log(x), 0)", "log(x) ^ 0"]
)
def test_a_row_without_a_value_does_not_gain_one(text):
    first, second = evaluate(text)
    assert math.isnan(first) and math.isfinite(second)


def test_overflow_is_infinite_at_once():
    assert evaluate("9 ^ 9 ^ 9 ^ 9") == evaluate("1 / 0") == math.inf


def test_names_may_be_keywords_or_quoted():
    expression = parse("lambda * `IC50 (nM)` + test.acc + `pi` + max(ΔG, min) + order")
    assert expression.names == {"lambda", "IC50 (nM)", "test.acc", "pi", "ΔG", "min", "order"}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_every_function_gives_a_value_per_row(name):
    assert len(evaluate(f"{name}({', '.join('x' * FUNCTIONS[name].fewest)})")) == 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("np.sqrt(x)", "Did you mean 'sqrt'"),
        ("open(x)", "not a function"),
        ("min(x)", "takes 2 or more"),
        ("x = 1", "=="),
        ("{x} + 1", "without braces"),
        ("x[0]", "cannot hold"),
        ("(x + 1", "bracket"),
        ("2 x", "operator"),
        ("1,5 * x", "point"),
        ("x" + "+x" * 200, "deep"),
        ("-" * 1900 + "x", "deep|not arithmetic"),
        ("x" * 3000, "2,000 characters"),
    ],
    ids=lambda value: value[:20],
)
def test_anything_else_is_refused_with_its_cause(text, message):
    with pytest.raises(UserError, match=message):
        parse(text)


@settings(max_examples=400)
@given(st.lists(st.sampled_from([*"x2()+-*/^<,`.", "min", "not", "if", "else", "**"]), max_size=9))
def test_any_text_is_a_formula_or_a_users_error(tokens):
    with suppress(UserError):
        assert np.shape(evaluate(" ".join(tokens))) in [(), (2,)]
