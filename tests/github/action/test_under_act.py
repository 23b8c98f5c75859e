"""The real action.yml, through the workflow that `init` writes."""

import base64
import re

import pytest

from tests.support.act import label_healthy_then_harmful
from tests.support.github.server import TOKEN

SPY = """
    targets: [one]
    samples: 1
    command: env >'{file}'; printf 'x\\n1\\n'
"""


@pytest.mark.slow
def test_a_label_gets_green_for_healthy_code_and_red_for_a_regression(project, github, tmp_path):
    project.add_test(SPY.format(file=tmp_path / "environment"), name="spy")

    (healthy, log), (harmful, later_log) = label_healthy_then_harmful(
        "lj", project, github, tmp_path
    )

    green = dict.fromkeys(["benchwarden / lj", "benchwarden / spy", "Scientific tests"], "success")
    assert github.repo.conclusions(healthy) == green, log
    assert "Job failed" not in log
    red = dict.fromkeys(["benchwarden / lj", "Scientific tests"], "failure")
    assert github.repo.conclusions(harmful) == green | red, later_log
    check = github.repo.checks(harmful)["benchwarden / lj"]
    assert re.search(r"\| LJ\d+ \| hit_rate \|.*missed", check["output"]["summary"])
    cutoffs = (project.root / "scientific/lj/cutoffs").read_text().splitlines()
    assert check["annotations"]
    for note in check["annotations"]:
        assert note["path"] == "scientific/lj/cutoffs"
        assert note["message"].startswith(cutoffs[note["start_line"] - 1].split()[0])

    [comment] = github.repo.pulls[7].comments
    assert "lj failed" in comment["body"]
    [page] = re.findall(r"/artifacts/(\S+\.html)\)", check["output"]["summary"])
    assert page in comment["body"]
    assert b"LJ13" in base64.b64decode(github.repo.artifacts["2"][page][page])

    assert (log + later_log).count("Installing benchwarden in") == 1
    environment = (tmp_path / "environment").read_text()
    assert TOKEN not in environment
    # benchwarden's own Python may come last, for runners that have none, but must hide nothing.
    [path] = re.findall(r"(?m)^PATH=(.*)", environment)
    assert not any("tool_cache/benchwarden" in folder for folder in path.split(":")[:-1])
