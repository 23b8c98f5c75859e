import pytest

from benchwarden.definitions.catalog import list_tests
from benchwarden.definitions.files.citations import read_citations
from benchwarden.definitions.project import load_project
from benchwarden.definitions.validation.advice import maintenance_gaps
from benchwarden.errors import UserError

TEST = "command: x\nmetrics: {m: {measure: pnear}}"


@pytest.mark.parametrize("definition", ["Test.yml", "TEST.YAML", "test.yml.txt"])
@pytest.mark.parametrize("cutoffs", ["Cutoffs", "cutoffs.txt", "CUTOFFS.CSV"])
def test_a_test_is_read_under_the_names_that_people_give_its_files(
    load, project, definition, cutoffs
):
    project.add_test(files={definition: TEST, cutoffs: "m\n0.5", "Citation.txt": "A paper"})
    test = load()
    assert list(list_tests(load_project(project.root))) == ["t"]
    assert test.limits().is_set(test.metrics["m"])
    assert read_citations(test.folder)[0].text == "A paper"


@pytest.mark.parametrize(
    "name", ["cutoff", "Cut-offs.csv", "cutoffs.xlsx", "cutoffs.txt.txt", "cutoffs (1).csv"]
)
def test_cutoffs_under_another_name_are_not_passed_over(load, project, name):
    project.add_test(files={name: "m\n0.5"})
    with pytest.raises(UserError, match="under the name 'cutoffs'") as refusal:
        load(TEST)
    assert refusal.value.file.name == name
    assert load(TEST, "m\n0.5").cutoffs


def test_a_programs_own_file_of_cutoffs_is_left_alone(load, project):
    project.add_test(files=dict.fromkeys(["cutoff.txt", "cutoffs.py", "cutoffs.old"], "12"))
    assert load("command: md {test}/cutoff.txt").cutoffs is None


def test_cutoffs_behind_a_broken_link_are_not_passed_over(load, project):
    project.add_test(TEST)
    (project.root / "scientific/t/cutoffs").symlink_to("gone")
    with pytest.raises(UserError, match="no such file"):
        load()


def test_observers_under_another_name_are_pointed_out(load):
    found = maintenance_gaps(load(TEST, observers_txt="@ada").folder, [])
    assert "under the name 'observers'" in list(found)[-1].error.problem


@pytest.mark.parametrize(
    "name",
    ["BENCHWARDEN.YML", ".benchwarden.yml", "benchwarden.yml.txt", ".github/benchwarden.yaml"],
)
def test_settings_under_another_name_are_not_passed_over(project, name):
    project.write("benchwarden.md", "Notes")
    assert load_project(project.root).settings.tests == "scientific"
    path = project.write(name, "tests: mine")
    with pytest.raises(UserError, match=r"under the name 'benchwarden\.yml'") as refusal:
        load_project(project.root)
    assert refusal.value.file == path


def test_settings_in_both_places_are_refused(project):
    project.write(".github/benchwarden.yml", "tests: mine")
    assert load_project(project.root).settings.tests == "mine"
    project.write("benchwarden.yml", "build: make")
    with pytest.raises(UserError, match="Keep one"):
        load_project(project.root)


def test_a_file_that_the_test_names_in_another_case_is_offered(load):
    with pytest.raises(UserError, match=r"Did you mean 'Ids\.txt'"):
        load("command: x\ntargets: ids.txt", Ids_txt="a")
