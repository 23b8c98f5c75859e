import pytest
from pytest import approx

from tests.docs.recipes.cookbook import Recipe

GRID_ERROR = 1 / (1 - 1 / 40**2)
"""The trapezoid rule gives 1 - h² of a parabolic profile's flow."""


def pipe_recipe(project, viscosity, with_cutoffs=False):
    recipe = Recipe(project, "A reference value", "pipe.py")
    recipe.edit("pipe.py", "viscosity = 1.0", f"viscosity = {viscosity}")
    if not with_cutoffs:
        (project.root / "scientific/pipe/cutoffs").unlink()
    return recipe


@pytest.mark.parametrize("viscosity", [0.991, 1.009])
def test_just_within_one_percent_is_green(project, viscosity):
    outcome = pipe_recipe(project, viscosity).green("pipe")

    for target, exact in (("re100", 0.64), ("re1000", 0.064)):
        friction = outcome.metric("friction", target)
        assert friction["measured"] == approx(exact * viscosity * GRID_ERROR)
        assert friction["value"] == approx(exact * abs(viscosity * GRID_ERROR - 1))
        assert friction["cutoff"] == approx(exact / 100)


@pytest.mark.parametrize("viscosity", [0.989, 1.011])
def test_just_beyond_one_percent_is_red_without_a_second_draw(project, viscosity):
    outcome = pipe_recipe(project, viscosity).red("pipe")

    assert outcome.missed() == {("friction", "re100"), ("friction", "re1000")}
    assert outcome.result["samples"]["planned"] == 2


def test_a_percentage_in_cutoffs_goes_before_the_tolerance(project):
    outcome = pipe_recipe(project, 0.98, with_cutoffs=True).red("pipe")

    assert outcome.missed() == {("friction", "re100")}
    assert outcome.metric("friction", "re1000")["cutoff"] == approx(0.03 * 0.064)
