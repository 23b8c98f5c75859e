import re
import signal
import subprocess
import time

import httpx
import pytest

from benchwarden.cli.commands.demo import EXAMPLE
from benchwarden_app.demo.project import PULLS, PUSHES, DemoProject
from tests.support.app_process import only
from tests.support.pages import Page
from tests.support.processes import wait_until
from tests.support.project import BIN

pytestmark = pytest.mark.slow

API = "/api/v1/repositories/demo/clusters"
WAITS = {1: "runner", 2: "slot", 3: "approval", 4: "settings", 5: "label", 9: "re-run"}
"""The pull requests that need no run. The other three would double this test's time."""


def test_the_demo_serves_at_once_fills_with_real_results_and_leaves_nothing(tmp_path, capfd):
    (scratch := tmp_path / "scratch").mkdir()
    of_the_user = {"DATABASE_URL": f"sqlite:///{scratch}/own.db", "GIT_DIR": str(scratch / "git")}
    env = only({"GITHUB_API_URL": "http://127.0.0.1:9", "TMPDIR": str(scratch)} | of_the_user)
    command = [BIN / "benchwarden-app", "demo", "--port", "0"]
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as demo:
        try:
            address = re.fullmatch(r"Open (http://127.0.0.1:\d+)(\S+)\n", demo.stdout.readline())
            web = httpx.Client(base_url=address[1], timeout=60)
            assert "still running real tests" in Page(web.get(address[2]).text).text
            assert web.get("/", headers={"Host": "elsewhere.example"}).status_code == 400

            wait_until(lambda: time.sleep(0.5) or web.get(f"{API}/tests/energy/minima").json(), 600)

            [first] = web.get(f"{API}/tests/energy/minima").json()
            assert first["state"] == "passed"
            assert [each["target"] for each in first["readings"]] == ["LJ11", "LJ13", "LJ19"]
            assert "-44.3268" in web.get(f"/results/{first['id']}/samples.csv").text
            assert "STEP = 0.45" in web.get(f"/github/demo/clusters/commit/{first['head']}").text
            assert "has not granted" not in web.get(address[2]).text

            def waits():
                time.sleep(0.5)
                return {
                    each["number"]: each["waits_for"] for each in web.get(f"{API}/pulls").json()
                }

            wait_until(lambda: waits().items() >= WAITS.items(), 600)
            assert "HOPS = 60" in web.get("/github/demo/clusters/pull/1").text
            csrf = re.search('name="csrf" value="(.+?)"', web.get(f"{address[2]}/queue").text)[1]
            form = {"csrf": csrf, "revision": first["head"][:7], "tests": "energy/*"}
            assert web.post(f"{address[2]}/queue", data=form).status_code == 303
        finally:
            demo.send_signal(signal.SIGHUP)
    assert demo.returncode == 0
    assert "Traceback" not in capfd.readouterr().err
    assert list(scratch.iterdir()) == []


def test_each_of_its_commits_changes_one_line_of_the_example(tmp_path):
    project = DemoProject(tmp_path / "project")
    assert project.git("show", "HEAD:search.py") == (EXAMPLE / "search.py").read_text()

    for plan in PULLS:
        assert "1\t1\tsearch.py" in project.git("show", "--numstat", project.propose(plan))
    for edits in PUSHES:
        project.push(edits)

    changes = project.git("log", "--format=", "--numstat", "--min-parents=1").splitlines()
    assert changes == ["1\t1\tsearch.py"] * sum(map(len, PUSHES))
    compile((project.folder / "search.py").read_text(), "search.py", "exec")
