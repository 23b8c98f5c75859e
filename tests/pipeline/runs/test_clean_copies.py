"""Which code a test runs when the working tree holds more than the commit, or changes."""

import re
import subprocess

import pytest

from benchwarden.execution.source import WorkingTree
from benchwarden.execution.worker.code_files import is_code

LOWER = "deterministic: true\nmetrics: {x: {measure: mean, column: x, better: lower}}\n"


def program(project, value):
    project.write("p.sh", f"echo x; echo {value}\n")


@pytest.mark.parametrize("is_committed", [True, False])
def test_an_ignored_output_is_not_read_as_the_heads_output(project, is_committed):
    project.add_test(LOWER + "command: cat {source}/out.txt || bash {source}/p.sh")
    project.write(".gitignore", "out.txt")
    project.write("out.txt", "x\n1\n")
    program(project, 1)
    base = project.commit()
    program(project, 9)
    if is_committed:
        project.commit()

    assert project.run("--base", base).returncode == 1
    assert any(project.state.glob("runs/*/source")) != is_committed


def test_the_copy_has_untracked_files_hidden_edits_and_the_projects_neighbours(project):
    project.write("lab/benchwarden.yml", "")
    project.write("lab/scientific/t/test.yml", LOWER + "command: bash {source}/../p.sh")
    program(project, 1)
    base = project.commit()
    project.git("update-index", "--assume-unchanged", "p.sh")
    project.write("p.sh", 'bash "$(dirname "$0")/new.sh"')
    project.write("new.sh", "echo x; echo 9")
    project.root /= "lab"

    assert project.run("--base", base).returncode == 1


def test_an_edit_shows_even_if_it_was_undone(project):
    program(project, 1)
    project.write("README.md", "")
    project.commit()
    tree = WorkingTree(project.root)
    assert tree.is_as_committed

    project.write("README.md", "More.")
    program(project, 9)
    program(project, 1)

    assert tree.edited() == ["p.sh"]


def test_logs_documents_and_caches_are_no_code():
    code = ["log.py", "catalog.txt", "logP.txt", "out.txt", "results/a.csv", "cutoffs.txt"]
    other = ["run.log", "log.txt", "nohup.out", "slurm-7.out", ".p.sh.swp", "docs/a.md", "p.sh~"]
    other += ["lib/__pycache__/a.pyc", ".snakemake/log/a", "benchwarden-results/t/samples.csv"]
    assert list(filter(is_code, code + other)) == code
    assert is_code("water.log", in_git=True)


@pytest.mark.parametrize("command", ["run", "calibrate"])
def test_code_that_is_edited_during_a_run_gets_no_verdict_even_once_it_is_put_back(
    project, command
):
    program(project, 9)
    edit = f"cd '{project.root}'; echo 'echo x; echo 1' > p.sh; bash p.sh; git checkout -q p.sh"
    project.add_test(f"{LOWER}command: {edit}", "x\n20")
    project.commit()

    for _ in range(2):
        done = project.benchwarden(command, "t", "--id", "a", "--out", project.out)
        assert (done.returncode, "p.sh changed while the test ran" in done.stdout) == (4, True)
    assert project.git("status", "--short") == ""
    assert project.benchwarden("compare", "t", project.out, project.out).returncode


def test_logs_documents_and_the_builds_products_do_not_void_the_samples(project):
    program(project, 1)
    beside = "echo | tee -a {source}/run.log {source}/README.md {source}/.p.sh.swp >&2"
    build = "build: echo >> made; touch p.sh\n"
    project.add_test(f"{LOWER}{build}samples: 2\ncommand: {beside}; bash {{source}}/p.sh", "x\n2")
    project.write("README.md", "")
    project.commit()
    project.write("made", "")

    command = "set -o pipefail; benchwarden run 2>&1 | tee printed.txt"
    done = subprocess.run(["bash", "-c", command], cwd=project.root, env=project.env, check=False)
    assert done.returncode == 0


@pytest.mark.parametrize("ignored", ["out.txt", ""])
def test_samples_that_write_into_the_working_tree_do_not_pass_the_second_time(project, ignored):
    project.write(".gitignore", ignored)
    once = "test -e {source}/out.txt || bash {source}/p.sh > {source}/out.txt"
    project.add_test(f"{LOWER}command: {once}; cat {{source}}/out.txt", "x\n2")
    program(project, 1)
    project.commit()

    for _ in range(2):
        assert project.run().returncode == 4
        assert re.search("out.txt .*`workdir: source`", project.result()["reason"])


def test_a_base_whose_samples_write_into_its_build_is_neither_used_nor_stored(project):
    project.add_test(f"{LOWER}build: 'true'\ncommand: bash {{source}}/p.sh")
    project.write("p.sh", 'touch "$(dirname "$0")/cache.dat"; echo x; echo 1')
    base = project.commit()
    program(project, 1)

    for name in "aab":
        assert project.run("--base", base, "--id", name).returncode == 4
        assert "Samples changed cache.dat" in project.result()["reason"]
    assert not any(project.state.glob("bases/*/*"))


def test_a_failure_names_the_ignored_file_that_was_missing(project):
    project.write(".gitignore", "inputs")
    project.write("inputs/a.dat", "x\n1\n")
    project.add_test(LOWER + "command: cat {source}/inputs/a.dat")

    assert project.run("--base", project.commit()).returncode == 3
    assert "lacks what git ignores, such as inputs/a.dat" in project.result()["reason"]


def test_objects_of_an_earlier_build_do_not_reach_a_comparison(project):
    project.add_test(LOWER + "build: test -e p.o || cp p.sh p.o\ncommand: bash {source}/p.o")
    program(project, 1)
    base = project.commit()
    project.write("p.o", "echo x; echo 1")
    program(project, 9)

    assert project.run("--base", base).returncode == 1
