import random
from statistics import fmean

import pytest
from pytest import approx

from tests.docs.recipes.cookbook import Recipe


@pytest.fixture
def recipe(project):
    return Recipe(project, "Suites and variants", "dock.py")


def second_number(seed):
    noise = random.Random(seed)
    return [noise.uniform(0, 0.2) for _ in range(2)][1]


def test_a_suite_runs_its_own_tests_with_each_variants_cutoffs(recipe, project):
    project.add_test("command: exit 1", name="outside")
    [arguments] = recipe.commands
    outcome = recipe.green("docking/redock", *arguments)

    assert project.result("docking/smoke")["state"] == "passed"
    assert not (project.out / "outside").exists()
    for variant, nearest, cutoff in (("thorough", 0.625, 1), ("quick", 1.5, 2)):
        noise = fmean(map(second_number, outcome.seeds(target="1ia1", variant=variant)))
        assert outcome.value("top_rmsd", "1ia1", variant) == approx(nearest + noise)
        assert outcome.metric("top_rmsd", "1ia1", variant)["cutoff"] == cutoff
        assert outcome.metric("top_rmsd", "1uou", variant)["passed"] is None


def test_a_thorough_search_that_is_no_better_than_a_quick_one_is_red(recipe):
    recipe.edit("dock.py", "1 / options.effort", "1")
    outcome = recipe.red("docking/redock", *recipe.commands[0])

    assert outcome.metric("top_rmsd", "1ia1", "thorough")["passed"] is False
    assert outcome.metric("top_rmsd", "1ia1", "quick")["passed"] is True
