import re

import pytest

from benchwarden.errors import UserError
from benchwarden.tables.read import parse_table


@pytest.mark.parametrize(
    "text",
    [
        "energy = -1.5\nmean path = 2\n",
        "energy=-1.5\nmean path=2\n",
        "2D Ising model, L = 16\n energy: -0.15D+01 +/- 0.1\n mean path:   2. cm\n done\n",
        "energy = -1.5+/-0.1\nmean path = 2+-1\n",
        "energy = -1.5±0.1\nmean path: 2%\n",
        "energy = -1.50(12)\nmean path = 2.0(1) cm\n",
        "energy = -1.5, mean path = 2\n",
        "A long banner here\nmean path = 2\nenergy = -1.5 eV\n",
    ],
)
def test_labelled_numbers_are_one_row(text):
    table = parse_table(text.encode(), "f")
    assert (table.numbers("energy"), table.numbers("mean path")) == ([-1.5], [2])


def test_a_number_is_not_read_without_the_exponent_after_its_error():
    assert list(parse_table(b"a = 1\nb = 1.23(4)e-3\nc = 2\n", "f").names) == ["a", "c"]


@pytest.mark.parametrize("text", ["e = 9\nL: 16\ncase e\na 1\n", "case e\nT=3 1\n"])
def test_a_table_comes_before_labels(text):
    assert parse_table(text.encode(), "f").numbers("e") == [1]


@pytest.mark.parametrize(("number", "value"), [("−1.5", -1.5), ("1\u202f234,5", 1234.5)])
def test_a_number_is_read_as_in_a_table(number, value):
    assert parse_table(f"e = {number} eV\nn = 2\n".encode(), "f").numbers("e") == [value]


@pytest.mark.parametrize("number", ["1 234,5", "1.5 x 10^-3", "1.5 * 10**3", "1.5 E-3"])
def test_a_number_with_spaces_is_not_taken_for_its_first_word(number):
    with pytest.raises(UserError, match=re.escape(f"'{number}', not a number")):
        parse_table(f"e = {number} eV\nn = 2\n".encode(), "f").numbers("e")


@pytest.mark.parametrize(
    "numbers", ["1, 2, 3", "1 2 3", "0.5   -1e-3", "1;2", "45 / 100", "3 of 4"]
)
def test_a_list_is_not_taken_for_its_first_number(numbers):
    table = parse_table(f"e = {numbers}\nk = 2 1/s, n = 3  50%\n".encode(), "f")
    assert (table.numbers("k"), table.numbers("n")) == ([2], [3])
    with pytest.raises(UserError, match=re.escape(f"'{numbers}', not a number")):
        table.numbers("e")
