import pytest

from tests.docs.recipes.cookbook import entries_recipe


@pytest.fixture
def recipe(project):
    return entries_recipe(project, 300)


def test_known_failures_are_green(recipe):
    result = recipe.green("loads").result

    assert result["samples"] == {"planned": 300, "done": 297, "failed": 3}
    assert result["reason"] == "297 samples succeeded and 3 failed as expected."
    failed = [(each["target"], each["expected"]) for each in result["failed_samples"]]
    assert failed == [("entry7", True), ("entry107", True), ("entry207", True)]


def test_a_new_crash_does_not_hide_behind_a_fixed_one(recipe):
    recipe.edit("load.sh", "entry7 |", "entry107) ;; entry250 | entry7 |")
    outcome = recipe.red("loads")

    assert outcome.result["samples"]["failed"] == 3
    assert "3 failed, 2 of them as expected" in outcome.page
    assert outcome.result["unexpected_passes"] == ["entry107"]
    assert "entry250" in outcome.result["reason"]
    assert outcome.page.index("entry250") < outcome.page.index("entry207")


def test_every_entry_that_loads_is_measured(recipe):
    metrics = recipe.green("complete").result["metrics"]

    expected = {f"entry{n}": n % 3 for n in range(1, 301) if n % 100 != 7}
    assert {each["target"]: each["value"] for each in metrics} == expected


def test_one_entry_over_its_cutoff_is_red(recipe):
    recipe.edit("load.sh", "entry7 |", "entry250) echo missing_atoms; echo 3; exit ;; entry7 |")
    assert recipe.red("complete").missed() == {("missing", "entry250")}


def test_the_command_without_its_quotes_is_told_how_to_quote(recipe, project):
    command = "{source}/load.sh {target}"
    recipe.edit("scientific/loads/test.yml", f'"{command}"', command)
    ran = project.run("loads")

    assert ran.returncode == 2
    assert "test.yml" in ran.stdout
    assert "quote" in ran.stdout
