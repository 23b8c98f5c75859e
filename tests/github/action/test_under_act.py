"""The real action.yml, through both workflows that `init` writes. The trial has longer stories."""

import base64
import re

import pytest

from tests.support.act import ActionLab
from tests.support.github.server import TOKEN
from tests.support.steps import ROLL_UP, SIZE


@pytest.mark.slow
def test_a_label_on_a_harmful_change_ends_as_a_red_status_check_and_comment(
    project, github, tmp_path
):
    spy = SIZE.replace("command:", f"command: env >'{tmp_path}/environment';")
    project.add_test(spy, "target size\none 5\n")
    project.write("size", "10\n")
    lab = ActionLab(project, github, tmp_path)
    lab.act.skip_installation()
    lab.open(lambda: project.write("size", "2\n"))

    log = lab.execute(run := lab.label())

    red = dict.fromkeys(["benchwarden / t", ROLL_UP], "failure")
    assert github.repo.conclusions(run.head_sha) == red, log
    assert [each["state"] for each in github.repo.statuses[run.head_sha]] == ["pending", "failure"]
    [note] = github.repo.checks(run.head_sha)["benchwarden / t"]["annotations"]
    assert (note["path"], note["start_line"]) == ("scientific/t/cutoffs", 2)
    [comment] = lab.pull.comments
    assert "t failed" in comment["body"]
    [page] = set(re.findall(r"/artifacts/(\S+\.html)\)", comment["body"]))
    assert b"size" in base64.b64decode(github.repo.artifacts[str(run.id)][page][page])
    assert list(github.repo.retention.values()) == [36, 30, 30]
    assert "Installing benchwarden" not in log
    assert TOKEN not in (tmp_path / "environment").read_text()
