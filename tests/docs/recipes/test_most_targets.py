import pytest

from tests.docs.recipes.cookbook import Recipe


@pytest.fixture
def recipe(project):
    return Recipe(project, "Most targets must pass", "dock.py")


def test_six_of_eight_targets_are_green_and_the_misses_are_shown(recipe):
    result = recipe.green("poses").result

    solved = dict.fromkeys(["1ia1", "1of6", "1s3v", "1hnn", "1k3u", "1lpz"], 1)
    assert {m["target"]: m["value"] for m in result["metrics"]} == solved | {"1uou": 0, "1jd0": 0}
    assert [m["target"] for m in result["metrics"] if m["outcome"] == "excused"] == ["1uou", "1jd0"]
    assert "1uou" in result["reason"]


def test_five_of_eight_targets_are_red(recipe):
    recipe.edit("dock.py", '"1jd0"]', '"1jd0", "1of6"]')
    assert recipe.red("poses").missed() == {("success", t) for t in ("1uou", "1jd0", "1of6")}


def test_a_crash_is_not_excused(recipe, project):
    recipe.edit("dock.py", "noise = ", 'assert options.complex != "1uou"\nnoise = ')

    assert project.run("poses").returncode == 3
    assert project.result("poses")["state"] == "script failed"
