import numpy as np
import pytest
from scipy import stats

from benchwarden.models.checks import Fault
from benchwarden.models.hub import built_in_hub
from benchwarden.models.levels.agreement import agreement, spearman_p
from benchwarden.models.package.columns import ModelColumn
from benchwarden.models.package.sheets import Sheet


def compare(first, second, type="float"):
    sheets = (Sheet(["x"], [[str(cell)] for cell in cells]) for cells in (first, second))
    columns = [ModelColumn("x", type, "", "")]
    try:
        return agreement(*sheets, columns, built_in_hub().agreement, "They", "Fix it.")
    except Fault as fault:
        return fault.result


@pytest.mark.parametrize(
    ("first", "second", "outcome"),
    [
        (range(100), np.arange(100) + 0.5, "failed"),  # divided by the root of n, it would pass
        ([1, 2, 3], [1.05, 2.05, 3.05], "warning"),
        ([0, 0, 0], [0.02, 0.05, 0.09], "failed"),
        ([0.5, 0.5], [0.51, 0.51], "warning"),
        ([0.01, 0.02, 0.04], [0.02, 0.04, 0.08], "failed"),
        ([1e-21, 2e-21, 4e-21], [2e-21, 4e-21, 8e-21], "failed"),
        ([0.01, 0.02, 0.04], [0.0101, 0.0202, 0.0404], "warning"),
        ([1e-17, -2e-17, 0], [-3e-17, 1e-17, 2e-17], "passed"),
        ([0.04, 0.05], [0.05, 0.04], "failed"),
        ([1e-8, 2e-8, 3e-8], [3.1e-8, 2e-8, 1e-8], "failed"),
        ([123456789012.0, 5], [np.float32(123456789012.0), 5], "passed"),
        ([0.3, 0.3, 0.1 + 0.2], [0.1 + 0.2, 0.3, 0.3], "passed"),
        (["", "inf", 1], ["nan", "inf", "1.0"], "passed"),
        (["inf", 1], ["-inf", 1], "failed"),
        ([1e308, -1e308], [-1e308, 1e307], "failed"),
        ([1e9, 0.1, 0.2], [1e9, 500, 900], "failed"),
        (["True", "False"], [1, 0], "passed"),
        (["", ""], ["", ""], "passed"),
    ],
)
def test_numbers_are_judged_by_the_true_rmse_and_their_ranks(first, second, outcome):
    assert compare(first, second).status == outcome


@pytest.mark.parametrize(
    ("first", "second", "outcome"),
    [
        (["active"] * 50, ["active"] * 49 + ["inactive"], "failed"),
        (["C" * 99 + "N"], ["C" * 99 + "O"], "warning"),
        (["true", ""], ["True", "None"], "passed"),
        (["0.123456789"], ["0.12345679104328156"], "passed"),
        (["1000001"], ["1000002.0"], "failed"),
        (["0011"], ["11"], "failed"),
    ],
)
def test_every_cell_of_text_must_be_similar(first, second, outcome):
    assert compare(first, second, "string").status == outcome


@pytest.mark.parametrize("rows", [9, 10, 11, 12, 101])
def test_the_p_value_of_many_rows_is_scipys(rows):
    x, noise = np.random.default_rng(rows).normal(size=(2, rows))

    assert spearman_p(x, x + 3 * noise) == pytest.approx(stats.spearmanr(x, x + 3 * noise).pvalue)


def test_the_p_value_of_few_rows_is_exact():
    x = np.arange(4.0)

    assert spearman_p(x[:3], x[:3]) == pytest.approx(2 / 6)
    assert spearman_p(x, np.array([0.0, 1, 3, 2])) == pytest.approx(8 / 24)
