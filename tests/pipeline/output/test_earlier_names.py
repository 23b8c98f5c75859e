"""A test that git sees as renamed keeps its history."""

import re
import subprocess

from benchwarden.pipeline.output.earlier_names import earlier_names

TEST = """
command: echo x; echo 1
deterministic: true
metrics: {x: {measure: mean, column: x, better: lower}}
"""


def move(project, old, new):
    (project.root / new).parent.mkdir(exist_ok=True)
    project.git("mv", old, new)
    return project.commit()


def test_renames_are_followed_through_edits_suites_and_a_new_folder_of_tests(project):
    project.add_test(TEST)
    project.commit()
    move(project, "scientific/t", "scientific/u [1]")
    project.add_test(cutoffs="x\n2", name="u [1]")
    project.commit()
    move(project, "scientific", "checks")
    project.write("checks/u [1]/test.yml", TEST + "samples: 2")
    head = move(project, "checks/u [1]", "checks/suite/v")
    assert earlier_names(project.root, head, "checks/suite/v", "suite/v") == ["u [1]", "t"]


def test_a_copy_and_an_unrelated_test_have_no_earlier_name(project):
    project.add_test(TEST, files={"observers": "@ada"})
    project.commit()
    project.add_test(TEST, name="copy")
    assert earlier_names(project.root, project.commit(), "scientific/copy", "copy") == []
    project.git("rm", "-r", "scientific/t")
    project.add_test("command: ./other", name="other", files={"observers": "@ada"})
    assert earlier_names(project.root, project.commit(), "scientific/other", "other") == []


def test_a_clone_without_older_files_fetches_none(project, tmp_path):
    project.add_test(TEST, files={"input": "old"})
    project.commit()
    project.write("scientific/t/input", "new")
    head = move(project, "scientific/t", "scientific/u")
    project.git("config", "uploadpack.allowFilter", "true")
    project.git("clone", "-q", "--filter=blob:none", project.root.as_uri(), str(tmp_path / "clone"))
    missing = ["git", "-C", tmp_path / "clone", "rev-list", "--objects", "--missing=print", "HEAD"]
    assert earlier_names(tmp_path / "clone", head, "scientific/u", "u") == ["t"]
    assert b"?" in subprocess.check_output(missing)


def test_the_site_has_one_history_and_leaves_the_old_name_to_a_new_test(project, tmp_path):
    site = tmp_path / "site"

    def publish(name):
        project.run(name)
        assert project.benchwarden("site", project.out / name, "--out", site).returncode == 0
        return re.findall(r"<small>(\d) result", (site / "index.html").read_text())

    project.add_test(TEST)
    project.commit()
    publish("t")
    move(project, "scientific/t", "scientific/u")
    assert publish("u") == ["2"]
    history = (site / "tests/u/index.html").read_text()
    assert history == (site / "tests/t/index.html").read_text()
    assert all((site / "tests/u" / to).exists() for to in re.findall('href="(\\.[^"]+)"', history))
    project.add_test(TEST)
    project.commit()
    assert publish("t") == ["1", "2"]
