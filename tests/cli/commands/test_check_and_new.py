import re

import pytest

MEAN = "metrics: {m: {measure: mean, column: x, better: higher}}\n"


def documented(project, definition=None, cutoffs=None):
    """A new test with its questions answered."""
    project.benchwarden("new", "t")
    readme = (project.root / "scientific/t/readme.md").read_text()
    answered = re.sub(r"(?m)^## .*", r"\g<0>\nAn answer.", readme)
    project.add_test(definition, cutoffs, files={"readme.md": answered, "observers": "@owner"})


@pytest.mark.parametrize("kind", [[], ["--scripts"]])
def test_a_new_test_runs_as_it_is_and_says_what_is_left(project, kind):
    assert project.benchwarden("new", "suite/t", *kind).returncode == 0
    assert "EDIT" in (project.root / "scientific/suite/t/test.yml").read_text()
    assert project.run().returncode == 0
    assert project.result("suite/t")["state"] == "passed"
    checked = project.benchwarden("check")
    assert checked.returncode == 2
    assert checked.stdout.count("is not answered") == 8
    assert "no observer" in checked.stdout


@pytest.mark.parametrize("name", ["t", "t/inner", "../out", "/abs"])
def test_new_overwrites_nothing_and_stays_in_the_tests_folder(project, name):
    project.add_test("command: mine")
    assert project.benchwarden("new", name).returncode == 2
    assert [path.name for path in project.root.glob("[!.]*/**/*")] == ["t", "test.yml"]


def test_a_complete_test_is_clean(project):
    documented(project)
    checked = project.benchwarden("check")
    assert (checked.returncode, checked.stdout) == (0, "Checked 1 test: 0 errors, 0 warnings.\n")


@pytest.mark.parametrize(
    ("definition", "cutoffs", "code", "said"),
    [
        ("samples: 9\ncommand: x", "m time\n1 2", 2, "column 'time' is no metric"),
        ("samples: 9\ncommand: x '{taget}'", "m\n1", 2, "Did you mean {target}?"),
        ("samples: 9\ncommand: x {flux}", "m\n1", 0, "It stays as typed"),
        ("smaples: 9\ncommand: x", "m\n1", 2, "test.yml, line 1: unknown key 'smaples'"),
        ("samples: 2\ncommand: x", "m\n1", 0, "2 samples: too few ever to decide"),
        ("resample: targets\ncommand: x", "m\n1", 0, "1 target: too few"),
        ("samples: 9\ntargets: [a, b]\ncommand: x", "target m\na 1", 2, "no row covers b"),
        ("samples: 9\nallowed_misses: 1\ncommand: x", "m\n1", 2, "every target may miss"),
    ],
)
def test_check_reports(project, definition, cutoffs, code, said):
    documented(project, f"{definition}\n{MEAN}", cutoffs)
    checked = project.benchwarden("check")
    assert said in checked.stdout
    assert checked.returncode == code


def test_a_column_of_notes_is_only_a_warning_in_a_run(project):
    project.add_test(f"samples: 3\ncommand: echo x; echo 1\n{MEAN}", "m paper\n1 Wales")
    assert project.run().returncode == 0
    [warning] = project.result()["warnings"]
    assert warning.startswith("scientific/t/cutoffs, line 1: column 'paper'")


def test_large_inputs_belong_in_a_submodule(project):
    documented(project)
    project.write("scientific/t/inputs/big.pdb", "x" * 5_000_001)
    checked = project.benchwarden("check")
    assert checked.returncode == 2
    assert re.search(r"big\.pdb: 5\.0 MB .* submodule", checked.stdout)
    project.git("init", "--quiet", "scientific/t/inputs")
    assert project.benchwarden("check").returncode == 0


def test_a_label_that_matches_no_test_is_reported(project):
    documented(project)
    project.write("benchwarden.yml", "labels:\n  docking tests: [docking/*]")
    assert "benchwarden.yml, line 2: 'docking/*' matches no" in project.benchwarden("check").stdout


def test_a_mistake_in_one_test_stops_a_run_before_anything_starts(project):
    project.add_test("command: touch {source}/ran", name="a")
    project.add_test("comand: x", name="z")
    ran = project.run()
    assert ran.returncode == 2
    assert ran.stdout == (
        "error: scientific/z/test.yml, line 1: unknown key 'comand'. Did you mean 'command'?\n"
    )
    assert not (project.root / "ran").exists()


def test_the_example_can_be_compared_with_a_base(project):
    project.benchwarden("new", "t")
    project.commit()
    program = project.root / "scientific/t/program.sh"
    program.write_text(program.read_text().replace("rand() }", "rand() + 9 }"))
    project.run("--base", "main")
    assert project.result()["comparison"]["verdict"] == "regressed"
