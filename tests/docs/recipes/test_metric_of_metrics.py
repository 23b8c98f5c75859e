import math

import mpmath
import pytest
from pytest import approx
from scipy.stats import linregress

from tests.docs.recipes.cookbook import Recipe

IC50 = {f"pep{n}": nM for n, nM in enumerate([52000, 9800, 4100, 690, 310, 48, 21], 1)}


@pytest.fixture
def recipe(project):
    return Recipe(project, "A metric of metrics", "fold.py")


def pnear(rows):
    """Straight from the definition: mpmath does not overflow at energies near -26,000."""
    weights = [mpmath.exp(-mpmath.mpf(row["energy"]) / 0.62) for row in rows]
    nearness = [mpmath.exp(-((mpmath.mpf(row["rmsd"]) / 1.5) ** 2)) for row in rows]
    return float(mpmath.fdot(weights, nearness) / mpmath.fsum(weights))


def test_r2_relates_a_function_of_pnear_to_the_logarithm_of_ic50(recipe):
    outcome = recipe.green("peptides")

    pnears = [pnear(outcome.rows(target=name)) for name in IC50]
    folding = [-0.62 * math.log(p / (1 - p)) for p in pnears]
    line = linregress(folding, [math.log10(nM) for nM in IC50.values()])
    assert [outcome.value("pnear", name) for name in IC50] == approx(pnears)
    assert outcome.value("r2", "ALL") == approx(line.rvalue**2)
    assert outcome.value("slope", "ALL") == approx(line.slope)


def test_rewarding_the_wrong_residue_is_red(recipe):
    recipe.edit("fold.py", 'count("P")', 'count("G")')
    assert ("r2", "ALL") in recipe.red("peptides").missed()


def test_a_reversed_trend_is_red_by_its_slope_alone(recipe):
    recipe.edit("fold.py", "-depth", "depth")
    assert recipe.red("peptides").missed() == {("slope", "ALL")}
