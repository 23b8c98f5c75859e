"""Fetching into a shallow checkout without credentials, from a real git server that wants them."""

import base64
import os
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from benchwarden.errors import PlatformError, UserError
from benchwarden.execution.cache import Cache
from benchwarden.execution.git import find_commit, git
from benchwarden.execution.snapshots import snapshot_of
from benchwarden.github.action import history
from tests.support.project import Project

TOKEN = "ghs_for_git"
LOGIN = "Basic " + base64.b64encode(f"x-access-token:{TOKEN}".encode()).decode()


class PrivateGit(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.headers.get_all("Authorization") != [LOGIN]:
            return self.send_error(403)
        path, _, query = self.path.partition("?")
        env = {"PATH": os.environ["PATH"], "GIT_PROJECT_ROOT": self.server.root, "PATH_INFO": path}
        env |= {"GIT_HTTP_EXPORT_ALL": "1", "REQUEST_METHOD": self.command, "QUERY_STRING": query}
        env |= {f"HTTP_{n.upper().replace('-', '_')}": value for n, value in self.headers.items()}
        env["CONTENT_TYPE"] = self.headers.get("Content-Type", "")
        answer = subprocess.run(["git", "http-backend"], input=body, env=env, capture_output=True)
        return self.wfile.write(b"HTTP/1.0 200 OK\r\n" + answer.stdout)

    do_POST = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def check_out(project, tmp_path, monkeypatch, waits):
    """As actions/checkout does it: one commit, with submodules, and no credentials kept."""
    (tmp_path / "lab").symlink_to(project.root)
    with HTTPServer(("127.0.0.1", 0), PrivateGit) as server:
        server.root = tmp_path
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("GITHUB_SERVER_URL", url := f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("GITHUB_TOKEN", TOKEN)

        def clone():
            shallow = ["--depth=1", "--recurse-submodules", "--shallow-submodules"]
            login = ["-c", f"http.extraheader=Authorization: {LOGIN}"]
            project.git(*login, "clone", "-q", *shallow, f"{url}/lab", root := tmp_path / "clone")
            return root

        yield clone
        server.shutdown()


@pytest.mark.parametrize("name", ["SHA", "SHORT", "stable", "origin/stable", "v1", "HEAD~2"])
def test_a_revision_is_fetched_and_the_token_is_not_kept(project, check_out, name):
    base = project.commit()
    project.git("branch", "stable")
    project.git("tag", "v1")
    project.commit()
    project.commit()
    root = check_out()
    assert not find_commit(root, base)

    history.fetch_history(root)
    assert history.fetch_base(root, {"SHA": base, "SHORT": base[:8]}.get(name, name)) == base

    assert find_commit(root, base)
    assert "extraheader" not in (root / ".git" / "config").read_text()


def test_a_name_that_is_nothing_and_a_token_that_is_refused_are_told_apart(
    project, check_out, monkeypatch
):
    project.commit()
    root = check_out()

    for name in ("nosuch", "--upload-pack=false"):
        with pytest.raises(UserError, match="has no such commit"):
            history.fetch_base(root, name)
    monkeypatch.setenv("GITHUB_TOKEN", "expired")
    with pytest.raises(PlatformError, match="403"):
        history.fetch_base(root, "main")


def test_a_range_comes_with_every_commit_and_the_commits_of_their_submodules(
    project, check_out, tmp_path
):
    (tmp_path / "inner").mkdir()
    inner = Project(tmp_path / "inner")
    (tmp_path / "data").symlink_to(inner.root)
    project.write(".gitmodules", '[submodule "data"]\npath = data\nurl = ../data\n')
    project.git("add", ".gitmodules")
    commits = {}
    for number in range(4):
        pointed_at = inner.commit(str(number))
        project.git("update-index", "--add", "--cacheinfo", f"160000,{pointed_at},data")
        project.git("commit", "-qm", str(number))
        commits[project.git("rev-parse", "HEAD")] = pointed_at
    root = check_out()
    _, good, _, bad = commits

    history.fetch_history(root)
    history.fetch_range(root, good, bad)

    for commit, pointed_at in list(commits.items())[1:]:
        assert find_commit(root, commit)
        assert find_commit(root / "data", pointed_at)


@pytest.mark.parametrize("can_filter", [True, False])
def test_snapshots_of_a_shallow_checkout_have_their_version(
    project, check_out, tmp_path, can_filter
):
    project.git("config", "uploadpack.allowFilter", str(can_filter))
    commits = []
    for value in "0123":
        project.write("value", value)
        commits.append(project.commit())
    project.git("tag", "-am", "First", "v1.0", commits[0])
    root = check_out()

    history.fetch_history(root)
    history.fetch_base(root, commits[2])

    for number in (2, 3):
        tree = snapshot_of(root, commits[number], Cache(tmp_path, tmp_path / "run")).tree
        assert (tree / "value").read_text() == str(number)
        assert git(tree, "describe").decode().strip() == project.git("describe", commits[number])
    objects = git(root, "rev-list", "--objects", "--missing=print", "HEAD")
    assert objects.count(b"?") == (2 if can_filter else 0)
