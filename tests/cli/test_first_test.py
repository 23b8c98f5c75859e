"""docs/first-test.md, followed word for word."""

import shlex
import subprocess

import pytest
from markdown_it import MarkdownIt

from tests.support.tools import ROOT, program


def follow(project, commands):
    """What the last command gave. All before it must succeed."""
    done = None
    for name, *arguments in map(shlex.split, commands):
        assert not (done and done.returncode), done.stdout
        if name == "benchwarden":
            done = project.benchwarden(*arguments)
        else:
            subprocess.run([name, *arguments], cwd=project.root, check=True)
    return done


@pytest.mark.slow
def test_five_commands_give_a_calibrated_test_that_catches_a_mistake(project):
    program("cc"), program("make")
    page = MarkdownIt().parse((ROOT / "docs/first-test.md").read_text(encoding="utf-8"))
    source, makefile, five, harm, shown = (each.content for each in page if each.type == "fence")
    project.write("ising.c", source)
    project.write("Makefile", makefile)
    project.git("config", "user.email", "ada@example.org")
    project.commit()
    install, *commands = five.splitlines()
    assert " install " in install
    assert len(commands) == 4

    checked = follow(project, commands)

    assert checked.returncode == 0
    assert "only the drafted text" in checked.stdout
    assert checked.stdout.endswith("Checked 1 test: 0 errors, 1 warning.\n")
    assert (project.root / ".github/workflows/benchwarden.yml").is_file()
    assert not list(project.root.rglob("*.py"))
    cutoffs = (project.root / "scientific/ising/cutoffs").read_text()
    header = next(line for line in cutoffs.splitlines() if line[0] != "#")
    assert header.split()[1:] == [
        f"{side}_{metric}" for metric in ("energy", "magnetisation") for side in ("min", "max")
    ]

    project.commit()  # with the program that was built, as a beginner would
    caught = follow(project, harm.splitlines())

    assert caught.returncode == 1, caught.stdout
    assert all("makes the results worse: " in text for text in (shown, caught.stdout))
