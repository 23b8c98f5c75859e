"""A copy of the code gives the version that the checkout gives."""

import shutil
from pathlib import Path

import pytest

from benchwarden.execution.cache import Cache
from benchwarden.execution.git import git
from benchwarden.execution.snapshots import patched, snapshot_of
from benchwarden.execution.source import WorkingTree
from benchwarden.execution.worker.manifest import Manifest
from tests.support.project import Project
from tests.support.tools import program

QUESTIONS = ("describe --tags --dirty --long", "describe", "rev-list --count HEAD", "ls-files")


def answers(folder):
    return [git(folder, *question.split()) for question in QUESTIONS]


@pytest.fixture
def cache(tmp_path):
    return Cache(tmp_path / "state", tmp_path / "state/runs/r")


@pytest.fixture
def tagged(project):
    project.git("config", "core.abbrev", "9")
    project.git("remote", "add", "origin", "https://me:secret@example.org/lab")
    for value, tag in (("old", ["-am", "First", "v1.0"]), ("2", ["v1.1"]), ("3", None)):
        project.write("package/value", value)
        project.commit()
        if tag:
            project.git("tag", *tag)
    return project


def test_a_snapshot_has_commits_and_tags_but_no_older_files_or_remotes(tagged, cache, tmp_path):
    expected, old = answers(tagged.root), tagged.git("rev-parse", "v1.0:package/value")
    snapshot = snapshot_of(tagged.root, "HEAD", cache)
    shutil.rmtree(tagged.root)
    snapshot.copy_to(tmp_path / "build")
    assert answers(tmp_path / "build") == expected
    assert expected[0].startswith(b"v1.1-1-g")
    assert not git(snapshot.tree, "cat-file", "-p", old)
    assert "secret" not in (snapshot.tree / ".git/config").read_text()


def test_a_new_tag_is_seen_unless_it_is_on_a_later_commit(tagged, cache):
    before, tree = snapshot_of(tagged.root, "HEAD~", cache), WorkingTree(tagged.root).content
    tagged.git("tag", "v3")
    assert snapshot_of(tagged.root, "HEAD~", cache) == before
    assert WorkingTree(tagged.root).content != tree
    tagged.git("tag", "-am", "Second", "v2", "HEAD~")
    after = snapshot_of(tagged.root, "HEAD~", cache)
    assert (git(after.tree, "describe"), after.content != before.content) == (b"v2\n", True)


def test_a_shallow_clone_gets_a_new_snapshot_when_it_is_deepened(tagged, cache, tmp_path):
    tagged.git("clone", "-q", "--depth=1", tagged.root.as_uri(), clone := tmp_path / "clone")
    assert answers(snapshot_of(clone, "HEAD", cache).tree)[2] == b"1\n"
    git(clone, "fetch", "--unshallow", "--no-tags")
    assert answers(snapshot_of(clone, "HEAD", cache).tree)[2] == answers(tagged.root)[2]


@pytest.mark.parametrize("edit", [None, "value", "new"])
def test_copies_with_edits_are_as_dirty_as_the_checkout(tagged, cache, tmp_path, edit):
    if edit:
        tagged.write(f"package/{edit}", "4")
        tagged.git("add", ".")
    expected, tree = answers(tagged.root / "package"), WorkingTree(tagged.root / "package")
    before = Manifest.of(tagged.root)
    copy = tree.copy_to(tmp_path / "copy")
    assert (answers(copy), b"dirty" in expected[0]) == (expected, bool(edit))
    git(copy, "tag", "made-by-a-build")
    assert not before.changes_to(Manifest.of(tagged.root))
    if edit:
        assert (
            answers(patched(snapshot_of(tree.root, "HEAD", cache), tree.patch, cache).root)
            == expected
        )


def test_submodules_have_their_version_and_lfs_files_are_not_dirty(tagged, cache, tmp_path):
    program("git-lfs")
    (tmp_path / "inner").mkdir()
    inner = Project(tmp_path / "inner")
    inner.write("value", "7")
    inner.commit()
    inner.git("tag", "-am", "Inner", "v7")
    tagged.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", inner.root, "lib")
    tagged.git("lfs", "install", "--local")
    tagged.git("lfs", "track", "*.bin")
    tagged.write("weights.bin", "8")
    tagged.commit()
    copy = WorkingTree(tagged.root).copy_to(tmp_path / "copy")
    snapshot = snapshot_of(tagged.root, "HEAD", cache)
    for place in (Path(), Path("lib")):
        expected = answers(tagged.root / place)
        assert answers(snapshot.tree / place) == answers(copy / place) == expected
    assert not cache.entry_of(snapshot.tree).damage()


def test_setuptools_scm_gives_the_checkouts_version(tagged, cache, tmp_path):
    version = pytest.importorskip("setuptools_scm").get_version
    copies = (
        snapshot_of(tagged.root, "HEAD", cache).root,
        WorkingTree(tagged.root).copy_to(tmp_path / "copy"),
    )
    assert {version(str(each)) for each in copies} == {version(str(tagged.root))}
    assert version(str(tagged.root)).startswith("1.2.dev1+g")


def test_a_base_with_the_heads_test_in_it_has_its_own_version(tagged, tmp_path):
    describe = f"git -C {{source}} describe --tags --dirty >> {tmp_path}/seen"
    metrics = "metrics: {x: {measure: mean, column: x, better: lower}}"
    test = f"deterministic: true\n{metrics}\ncommand: {describe}; echo x; echo 1"
    tagged.add_test(test, files={"old.txt": ""})
    base = tagged.commit()
    tagged.add_test(f"{test}; true")
    tagged.git("rm", "-q", "scientific/t/old.txt")
    tagged.write("package/value", "4")
    tagged.commit()
    for tag in ("v2", "v3"):
        tagged.git("tag", "-f", tag, base)
        ran = tagged.run("--base", base, "--full")
        assert tag in (tmp_path / "seen").read_text().split(), ran.stdout
        tagged.git("tag", "-d", tag)
