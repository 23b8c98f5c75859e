"""`data` with a `url`, from the command line."""

import json

import pytest

from tests.support.data_server import data_server, tar
from tests.support.tools import program

SCORE = "deterministic: true\nmetrics: {x: {measure: mean, column: x, better: higher}}\n"


@pytest.fixture
def server():
    with data_server() as server:
        yield server


def use(project, data, command="cat {data.d}", more=""):
    project.write("program", "")
    command = json.dumps(f"cat {{source}}/program; {command}")
    project.add_test(f"{SCORE}data: {json.dumps({'d': data})}\ncommand: {command}\n{more}")
    return project.commit()


def value(project):
    return project.metrics()["default", "x"]["value"]


def cached(project):
    return [each for each in project.state.glob("**/downloads/*") if each.is_dir()]


def test_data_is_downloaded_once_until_it_is_damaged_or_pruned(project, server):
    data = server.offer("set.tar.gz", tar(("a/x.csv", b"x\n4\n")), unpack=True)
    use(project, data, "cat {data.d}/a/x.csv")
    assert "data: d, from 127.0.0.1" in project.run("--dry-run").stdout
    assert not server.requests

    assert "downloading d" in project.run().stdout
    assert project.result()["definition"]["data"] == {"d": f"sha256:{data['sha256'][:12]}"}
    project.run()
    assert (value(project), len(server.requests)) == (4, 1)

    next(project.state.glob("downloads/**/x.csv")).write_text("x\n5\n")
    assert "x.csv changed" in project.run().stdout
    assert (value(project), len(server.requests)) == (4, 2)

    project.benchwarden("prune", "--older-than", "0s")
    assert not cached(project)


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ((200, b"other"), "has the sha256 d9298a10"),
        ((200, b"x", ("Content-Length", 100)), "the download"),
        ((403, b""), "the server answered 403"),
        ((302, b"", ("Location", "/a?token=MADEUP-1234")), "TooManyRedirects"),
    ],
)
def test_a_bad_download_is_an_error_that_leaves_no_file_and_no_token(
    project, server, reply, message
):
    data = server.offer("a", b"x\n1\n")
    use(project, data | {"url": data["url"] + "?token=${LAB}"})
    server.replies["/a"] = reply
    ran = project.run(env={"LAB": "MADEUP-1234"})
    assert (ran.returncode, project.result()["state"]) == (3, "error")
    assert message in project.result()["reason"]
    assert server.requests[0][0] == "/a?token=MADEUP-1234"
    assert not cached(project)
    files = [*project.out.rglob("*"), *project.state.rglob("*")]
    assert not [each for each in files if each.is_file() and b"MADEUP" in each.read_bytes()]
    assert "MADEUP" not in ran.stdout


def test_a_run_says_which_checksum_to_add(project, server):
    data = server.offer("a", b"x\n1\n")
    use(project, {"url": data["url"]})
    assert "has no `sha256`" in project.benchwarden("check").stdout
    assert project.run().returncode == 3
    assert f"add `sha256: {data['sha256']}`" in project.result()["reason"]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"url": "file:///data/a"}, "must start with https://"),
        ({"url": "http://me:MADEUP@127.0.0.1/a"}, "holds a password or a token"),
        ({"url": "http://127.0.0.1/a?access_token=MADEUP-1234"}, "holds a password or a token"),
        ({"url": "http://127.0.0.1/a", "sha256": "d41d8cd9"}, "64 characters"),
        ("http://me:MADEUP@127.0.0.1/a", "is a bare URL"),
        ({"unpack": True}, "Add its `url`"),
    ],
)
def test_a_mistake_is_refused_without_showing_the_url(project, data, message):
    use(project, data)
    ran = project.benchwarden("check")
    assert (ran.returncode, message in ran.stdout, "MADEUP" in ran.stdout) == (2, True, False)


def test_a_copy_on_this_machine_is_checked_and_a_folder_is_used_as_it_is(project, server, tmp_path):
    archive = tar(("x.csv", b"x\n4\n"))
    use(project, server.offer("a.tgz", archive, unpack=True), "cat {data.d}/x.csv")
    project.run()
    (copy := tmp_path / "copy").write_bytes(archive + b"older")
    assert project.run("--data", f"d={copy}").returncode == 3
    assert f"{copy} has the sha256" in project.result()["reason"]

    copy.write_bytes(archive)
    project.run("--data", f"d={copy}")
    assert value(project) == 4

    project.write(tmp_path / "own/x.csv", "x\n7")
    project.run("--data", f"d={tmp_path}/own")
    assert (value(project), len(server.requests)) == (7, 1)


@pytest.mark.parametrize(
    ("command", "files"),
    [
        ("cat {data.d}; echo 2 >> {data.d}", {}),
        ("cat {data.d}; touch {data.d}.index", {}),
        ("cat {data.d}", {"4.verify.sh": 'echo 2 >> "$BENCHWARDEN_DATA_D"'}),
    ],
)
def test_writing_to_a_download_is_noticed(project, server, command, files):
    project.add_test(files=files)
    use(project, server.offer("a", b"x\n1\n"), command)
    project.run()
    assert project.result()["state"] == "inconclusive"
    assert "{data.d} did not stay as it was" in project.result()["reason"]


@pytest.mark.slow
def test_swapped_data_is_compared_with_the_earlier_data(project, server):
    base = use(project, server.offer("a", b"x\n4\n"))
    use(project, server.offer("mirror/a", b"x\n4\n"))
    assert project.run("--base", base).returncode == 0

    use(project, server.offer("a", b"x\n1\n"))
    project.run("--base", base)
    assert project.result()["state"] == "inconclusive"
    assert "edits the data d in the test, and that makes" in project.result()["reason"]

    project.benchwarden("prune", "--older-than", "0s")
    project.run("--base", base)
    assert project.result()["state"] == "inconclusive"
    assert "the earlier 'd'" in project.result()["reason"]


@pytest.mark.parametrize(
    ("path", "message"),
    [("v{version}", "edits the data d in the test"), ("v1", "whose path on this machine stays")],
)
def test_another_version_of_local_data_is_not_passed_unjudged(project, tmp_path, path, message):
    (tmp_path / "v1").write_text("x\n4\n")
    (tmp_path / "v2").write_text("x\n1\n")
    base = use(project, {"version": 1})
    use(project, {"version": 2})
    project.run("--base", base, "--data", f"d={tmp_path}/{path}")
    assert project.result()["state"] == "inconclusive"
    assert message in project.result()["reason"]


def test_an_untrusted_run_reads_its_download_from_a_cache_of_its_own(project, server):
    program("bwrap")
    write = "if touch {data.d} 2>/dev/null; then exit 1; fi"
    # Its own proxy would get the request, which then names the whole URL.
    proxy = f"env: {{http_proxy: '{server.url}', no_proxy: other}}"
    use(project, server.offer("a", b"x\n4\n"), f"{write}; cat {{data.d}}", proxy)
    project.run("--untrusted")
    assert value(project) == 4
    assert [each.parts[-3] for each in cached(project)] == ["untrusted"]
