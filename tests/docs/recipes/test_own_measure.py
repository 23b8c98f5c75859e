import pytest
from pytest import approx

from tests.docs.recipes.cookbook import Recipe


@pytest.fixture
def recipe(project):
    return Recipe(project, "Your own measure", "screen.py")


def test_the_function_gets_the_columns_and_the_metrics_keys(recipe):
    outcome = recipe.green("enrichment")

    ranked = sorted(outcome.rows(), key=lambda row: -float(row["predicted"]))
    hits = sum(float(row["measured"]) >= 8 for row in ranked[:100])
    # A fifth of the potencies, which run evenly from 4 to 9, are 8 or more.
    assert outcome.value("enrichment") == approx(hits / 100 / 0.2)


def test_a_reversed_ranking_is_red(recipe):
    recipe.edit("screen.py", "predicted = measured", "predicted = -measured")
    assert recipe.red("enrichment").value("enrichment") == 0
