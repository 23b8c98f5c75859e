import math
import random
from statistics import fmean

import pytest
from pytest import approx

from tests.docs.recipes.cookbook import rows_recipe

ROWS = 4000


@pytest.fixture
def recipe(project):
    return rows_recipe(project, ROWS)


def test_all_rows_of_the_one_call_are_measured(recipe):
    outcome = recipe.green("screen")

    [seed] = outcome.seeds()
    noise = random.Random(seed)
    squares = [noise.uniform(-0.55, 0.55) ** 2 for _ in range(ROWS)]
    assert outcome.value("rmse") == approx(math.sqrt(fmean(squares)))
    assert outcome.value("scored") == len(outcome.rows()) == ROWS


def test_a_bias_is_red(recipe):
    recipe.edit("screen.py", "predicted = measured", "predicted = 1.2 + measured")
    assert recipe.red("screen").missed() == {("rmse", "default")}


def test_one_skipped_molecule_is_red(recipe):
    recipe.edit("screen.py", "range(options.molecules)", "range(1, options.molecules)")
    assert recipe.red("screen").missed() == {("scored", "default")}


def test_check_warns_of_too_few_samples_until_rows_are_independent(recipe, project):
    assert "too few" not in project.benchwarden("check").stdout
    recipe.edit("scientific/screen/test.yml", "resample: rows\n", "")
    assert "too few" in project.benchwarden("check").stdout
