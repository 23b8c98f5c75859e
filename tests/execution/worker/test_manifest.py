import os
import shutil
import subprocess

import pytest

from benchwarden.execution.worker.manifest import Changes, Manifest


@pytest.fixture
def tree(tmp_path):
    (tree := tmp_path / "tree").joinpath("lib").mkdir(parents=True)
    for name in ("lib/a", "edited", "same-size", "script", os.fsdecode(b"caf\xe9")):
        (tree / name).write_text("1")
    (tree / "link").symlink_to("lib")
    return tree


def test_a_stored_manifest_names_what_was_added_changed_and_removed(tree, tmp_path):
    os.utime(tree / "same-size", (1, 1))
    Manifest.of(tree).save(file := tmp_path / "manifest")
    assert not Manifest.load(file).changes_to(Manifest.of(tree))
    shutil.rmtree(tree / "lib")
    (tree / "edited").write_text("22")
    (tree / "same-size").write_text("2")
    (tree / "script").chmod(0o755)
    (tree / "link").unlink()
    (tree / "link").symlink_to("edited")
    (tree / "out").mkdir()
    (tree / "out" / "b").touch()
    assert Manifest.load(file).changes_to(Manifest.of(tree)) == Changes(
        ["out", "out/b"], ["edited", "link", "same-size", "script"], ["lib", "lib/a"]
    )
    assert not Manifest.load(file).changes_to(Manifest.of(tree, leave_out=["out"])).added


def test_what_python_and_git_write_while_reading_is_no_change(tree):
    for command in ("init -q", "add ."):
        subprocess.run(["git", *command.split()], cwd=tree, check=True)
    before = Manifest.of(tree)
    (tree / "lib" / "__pycache__").mkdir()
    (tree / ".git" / "index.lock").touch()
    os.utime(tree / ".git" / "index", (1, 1))
    assert not before.changes_to(Manifest.of(tree))
    (tree / ".git" / "index").unlink()
    assert before.changes_to(Manifest.of(tree)).removed == [".git/index"]


@pytest.mark.parametrize("text", ["", '{"a": [1', "[]", '{"a": 1}'])
def test_a_damaged_manifest_is_none(tmp_path, text):
    (tmp_path / "manifest").write_text(text)
    assert Manifest.load(tmp_path / "manifest") is None
