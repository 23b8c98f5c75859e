"""No command removes or changes a file that benchwarden did not make."""

import os
import shutil
from pathlib import Path

import pytest
import typer

import benchwarden
from benchwarden.cli.main import app
from benchwarden.execution.cache import KINDS
from tests.support.github.server import TOKEN, FakeGitHub

MARK = "the user's own"
TEST = """
    variants: [old, new]
    deterministic: true
    command: bash {source}/p.sh | tee model.pdb
    keep: ["*.pdb"]
    metrics: {x: {measure: mean, column: x, better: lower}}
"""
LONG_AGO = (0, 0)


class Planted:
    def __init__(self):
        self.files = set()

    def at(self, file):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(MARK)
        # Old enough for `prune`.
        for each in (file, file.parent):
            os.utime(each, LONG_AGO)
        self.files.add(file)

    def all_over(self, folder):
        for each in [folder, *filter(Path.is_dir, folder.rglob("*"))]:
            self.at(each / "notes.txt")

    @property
    def harmed(self):
        return [each for each in self.files if not each.is_file() or each.read_text() != MARK]


@pytest.fixture
def lab(project, tmp_path):
    """A project whose second commit is worse, with a home and a temporary folder of its own."""
    project.add_test(TEST)
    project.write("p.sh", "echo x; echo 1")
    project.commit()
    project.write("p.sh", "echo x; echo 2")
    project.commit()
    for name in ("HOME", "TMPDIR"):
        (folder := tmp_path / name.lower()).mkdir()
        project.env[name] = str(folder)
    return project


@pytest.mark.slow
def test_every_command_leaves_the_files_in_its_folders_alone(lab, tmp_path):
    outs = {
        name: tmp_path / name for name in ("demo", "run", "cal", "bis", "rank", "again", "site")
    }
    model = shutil.copytree(Path(benchwarden.__path__[0], "examples/model"), tmp_path / "model")
    (table := tmp_path / "table.csv").write_text("x\n1\n")
    commands = [
        (0, "demo", "--out", outs["demo"]),
        (0, "init"),
        (0, "doctor"),
        (2, "check", "t"),
        (0, "calibrate", "t", "--out", outs["cal"]),
        (1, "run", "t", "--rev", "HEAD", "--base", "HEAD~", "--out", outs["run"]),
        (0, "run", "t", "--debug", "--out", outs["run"]),
        (0, "bisect", "t", "--good", "HEAD~", "--bad", "HEAD", "--out", outs["bis"]),
        (0, "compare", "t", outs["run"], outs["run"]),
        (0, "rank", outs["run"], "--out", outs["rank"]),
        (0, "measure", table, "mean", "column=x"),
        (0, "replay", outs["run"], "--out", outs["again"]),
        (0, "site", outs["run"], "--out", outs["site"]),
        (0, "publish", outs["run"], "--repo", "acme/lab"),
        (0, "accept", "t", "--reason", "A new model", "--result", outs["run"]),
        (0, "test-model", "--from_dir", model, "--inspect", "--report_path", tmp_path / "reports"),
        (2, "cancel", "--id", "md-2024"),
        (2, "run", "t", "--id", "md-2024", "--out", outs["run"]),
        (2, "new", "t", "--command", "bash p.sh"),
        (0, "prune", "--older-than", "1s"),
    ]
    offered = typer.main.get_command(app).commands
    assert {words[1] for words in commands} == {n for n, c in offered.items() if not c.hidden}

    planted = Planted()
    pointed_at = [
        *outs.values(),
        model,
        tmp_path / "reports",
        tmp_path / "home",
        tmp_path / "tmpdir",
    ]
    for folder in (
        *pointed_at,
        lab.root,
        lab.root / ".github/workflows",
        lab.root / "scientific/t",
    ):
        planted.at(folder / "notes.txt")
    for state in (lab.state, lab.state / "untrusted"):
        for kind in (*KINDS, "runs", "timings"):
            planted.at(state / kind / "md-2024/data")
            planted.at(state / kind / ("0123456789abcdef" * 2)[:24] / "data")

    with FakeGitHub() as github:
        github.repo.push(lab.git("rev-parse", "HEAD"))
        lab.env |= {"GITHUB_API_URL": github.api_url, "GITHUB_TOKEN": TOKEN}
        # The second time, the user has also saved files all over the first time's output.
        for todo in (commands, commands[1:]):
            for code, *words in todo:
                ran = lab.benchwarden(*words)
                assert (ran.returncode, planted.harmed) == (code, []), (words, ran.stdout)
            for folder in outs.values():
                planted.all_over(folder)


@pytest.mark.parametrize(
    ("words", "name"),
    [
        (["demo"], "comment.md"),
        (["demo"], "lj/result.json"),
        (["calibrate", "t"], "t/cutoffs"),
        (["bisect", "t", "--good", "HEAD~", "--bad", "HEAD"], "index.html"),
        (["replay"], "t/samples.csv"),
        (["rank", "benchwarden-results"], "ranking.json"),
        (["rank", "benchwarden-results"], "index.html"),
        (["site", "benchwarden-results"], "index.html"),
    ],
)
def test_a_file_where_a_command_would_write_is_named(lab, words, name):
    assert lab.benchwarden("run").returncode == 0
    (planted := Planted()).at(lab.out / name)

    ran = lab.benchwarden(*words, "--out", lab.out)

    assert (ran.returncode, planted.harmed) == (2, [])
    assert f"error: {lab.out / name}: " in ran.stdout
