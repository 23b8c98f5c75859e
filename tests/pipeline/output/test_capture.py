"""A capture holds only committed content, and a replay still finds the rest."""

import hashlib
import json
import shutil

import pytest

TEST = """
    deterministic: true
    command: echo x; cat {test}/input
    metrics: {m: {measure: mean, column: x}}
"""


@pytest.fixture
def committed(project):
    project.add_test(TEST, files={"input": "1", "readme.md": "Sums."})
    project.commit()
    return project


def capture(project):
    return json.loads((project.out / "t/protocol/capture.json").read_bytes())


def captured(project):
    return sorted(file.name for file in (project.out / "t/protocol/test").iterdir())


def replayed(project, *options):
    return project.benchwarden("replay", project.out, *options).stdout


def published(project):
    return project.benchwarden("site", project.out, "--out", project.state / "site").stdout


def test_an_untracked_file_stays_on_the_machine_and_is_replayed(committed):
    committed.add_test(TEST.replace("input", "more"))
    committed.commit()
    more = committed.write("scientific/t/more", "77")
    committed.run()
    more.unlink()

    assert captured(committed) == ["input", "readme.md", "test.yml"]
    assert "left out, since it ran with files that were not committed: more" in published(committed)
    assert replayed(committed).endswith("Nothing differs.\n")


@pytest.mark.parametrize("flag", ["--assume-unchanged", "--skip-worktree"])
def test_an_edit_that_git_was_told_to_ignore_is_not_captured(committed, flag):
    committed.git("update-index", flag, "scientific/t/input")
    committed.write("scientific/t/input", "2")
    committed.run()

    assert (capture(committed)["uncommitted"], captured(committed)) == (
        ["input"],
        ["readme.md", "test.yml"],
    )


def test_untracked_settings_keep_a_run_off_the_site(committed):
    committed.write("benchwarden.yml", "build: 'true'")
    committed.run()

    assert "not committed: benchwarden.yml" in published(committed)


def test_converted_line_ends_and_a_submodule_are_no_edit(committed, tmp_path):
    shutil.copytree(committed.root, other := tmp_path / "other")
    committed.git("-c", "protocol.file.allow=always", "submodule", "add", other, "scientific/t/sub")
    committed.write(".gitattributes", "*.csv text eol=crlf")
    (committed.root / "scientific/t/data.csv").write_bytes(b"a\r\n1\r\n")
    committed.commit()
    committed.run()

    assert capture(committed)["uncommitted"] == []
    assert captured(committed) == ["data.csv", "input", "readme.md", "sub", "test.yml"]


def test_a_file_that_is_edited_during_the_run_is_not_captured(committed):
    committed.add_test(TEST.replace("echo x", "echo new > {test}/readme.md; echo x"))
    committed.commit()
    committed.run()

    assert captured(committed) == ["input", "test.yml"]


def test_a_link_is_captured_as_a_link_with_a_checksum(committed, tmp_path):
    (licensed := tmp_path / "licensed.dat").write_text("42")
    (link := committed.root / "scientific/t/input").unlink()
    link.symlink_to(licensed)
    committed.commit()
    committed.run("--rev", "HEAD")

    assert captured(committed) == ["readme.md", "test.yml"]
    assert capture(committed)["links"] == {"input": str(licensed)}
    assert capture(committed)["inputs"]["input"] == hashlib.sha256(b"42").hexdigest()
    shutil.rmtree(committed.root / ".git")
    shutil.rmtree(committed.root / "scientific")
    *_, heading, difference = replayed(committed).splitlines()
    assert (heading, difference.split()[:2]) == ("What differs:", ["the", "commit"])


def test_a_test_that_was_never_committed_cannot_be_replayed_elsewhere(project, tmp_path):
    project.add_test(TEST, files={"input": "1"})
    project.run()
    assert replayed(project, "--state", tmp_path / "elsewhere").endswith("Nothing differs.\n")
    shutil.rmtree(project.root / "scientific")

    assert replayed(project).endswith("Nothing differs.\n")
    assert "test.yml was never committed" in replayed(project, "--state", tmp_path / "third")
