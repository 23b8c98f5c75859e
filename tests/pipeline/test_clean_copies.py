"""Which code a test runs when the working tree holds more than the commit, or changes."""

import pytest

from benchwarden.execution.code_files import is_code
from benchwarden.execution.source import WorkingTree

LOWER = "deterministic: true\nmetrics: {x: {measure: mean, column: x, better: lower}}\n"


def program(project, value):
    project.write("p.sh", f"echo x; echo {value}\n")


@pytest.mark.parametrize("is_committed", [True, False])
def test_an_ignored_output_does_not_answer_for_the_head(project, is_committed):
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
