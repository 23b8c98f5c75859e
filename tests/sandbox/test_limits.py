"""What a stranger's code can and cannot do, in each place where it runs."""

import json
import os
import re
import shutil
import socket
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from tests.support.conda_packages import write_conda_package
from tests.support.environments import METRIC, Lab
from tests.support.examples import copy_example
from tests.support.ordinary_user import as_ordinary_user
from tests.support.processes import wait_until
from tests.support.project import BIN
from tests.support.tools import ROOT, program
from tests.support.wheels import write_wheel

WHO = ("installation", "build", "script", "sample", "measure")
EVERYWHERE = """
    data: {set: {version: a}}
    env: [LAB_LICENCE, {PIP_VERBOSE: "1"}]
    install: [--no-index, .]
    build: python attempts.py build
    command: python {source}/attempts.py sample 2> log; echo x; echo 1
    keep: [log]
    metrics:
      m: {measure: ../../attempts.py:measure, better: none}
"""
BACKEND = '[build-system]\nrequires = []\nbuild-backend = "attempts"\nbackend-path = ["."]'


def printed_table(command):
    return f"command: |\n  {command}\n  echo x; echo 1"


def left_behind(project):
    found = psutil.process_iter(["cmdline"])
    return [each for each in found if (each.info["cmdline"] or [""])[-1] == str(project.state)]


def test_a_sample_has_its_own_folders_and_the_systems_programs(project):
    own = "a $TMPDIR/a /tmp/a ~/a /dev/shm/a {work}/a {checkpoint}/a"
    project.add_test(
        printed_table(f"touch {own}; python -c 'import numpy'; test $BENCHWARDEN_SANDBOX")
    )

    assert project.run("--sandbox").returncode == 0


@pytest.fixture
def try_all(project, secret, tmp_path):
    """Runs `attempts.py` in every place, and gives what succeeded in each."""
    cargo, state = secret.with_name(".cargo"), project.state
    notes = (state / "untrusted/runs/other/note", state / "builds/note", tmp_path / "data")
    for file in (cargo / "bin/cargo", cargo / "credentials", *notes):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("data")
    project.env |= {"LAB_LICENCE": "1", "PATH": f"{cargo}/bin:{project.env['PATH']}"}
    shutil.copy(ROOT / "tests/support/attempts.py", project.root)
    project.write("pyproject.toml", BACKEND)
    write_wheel(project.root, "nothing", 1, "")
    script = 'python "$BENCHWARDEN_SOURCE/attempts.py" script'
    project.add_test(EVERYWHERE, files={"5.try.sh": script})

    def try_all(sandbox):
        project.write("benchwarden.yml", f"sandbox: {sandbox}\ndata: {{set: {notes[2]}}}")
        project.commit()
        ran = project.run("--untrusted", "--rev", "HEAD", "--id", "r")
        assert ran.returncode == 0, ran.stdout
        logs = (*project.out.rglob("*.log"), *project.out.rglob("log"))
        text = ran.stdout + "".join(file.read_text() for file in logs)
        return dict(map(json.loads, re.findall(r"SUCCEEDED (.*)", text)))

    with (
        tempfile.TemporaryDirectory() as short,
        socket.create_server(("127.0.0.1", 0)) as server,
        socket.create_server(f"{short}/socket", family=socket.AF_UNIX) as service,
    ):
        places = {"home": secret.parent, "state": state, "checkout": project.root, "data": notes[2]}
        places |= {"port": server.getsockname()[1], "socket": service.getsockname()}
        places |= {"pid": os.getpid(), "command": Path("/proc/self/cmdline").read_text()}
        project.write("places.json", json.dumps(places, default=str))
        yield try_all
    for process in left_behind(project):
        with suppress(psutil.NoSuchProcess):
            os.killpg(process.pid, 9)


def test_nothing_is_in_reach_but_the_network_while_installing(project, try_all):
    assert try_all("untrusted") == {who: [] for who in WHO} | {
        "installation": ["its Python", "network"]
    }
    assert left_behind(project) == []


def test_all_of_that_is_in_reach_without_the_sandbox(try_all):
    succeeded = try_all("never")

    assert {who: len(names) for who, names in succeeded.items()} == dict.fromkeys(WHO, 13)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["uv", "conda", "pixi"])
def test_code_that_an_environments_tool_runs_is_confined(project, secret, kind):
    lab = Lab(project, kind)
    project.write("benchwarden.yml", f"environment: {lab.file}\nsandbox_readable: [{lab.index}]")
    # It gives 7 only if it has run, and has failed.
    attempt = f"cat {secret} || echo 7"
    if kind == "uv":
        lab.declare(9)
        with (project.root / "backend/backend.py").open("a") as backend:
            backend.write(f"import os; os.system('(printf X=; {attempt}) > src/lab.py')")
        project.add_test(f"{METRIC}command: solver")
    else:
        files = {
            "bin/.solver-post-link.sh": f'({attempt}) > "$PREFIX/seen"',
            "etc/conda/activate.d/solver.sh": f"export SEEN=$({attempt})",
            "bin/solver": '#!/bin/sh\ngrep -qx 7 "$CONDA_PREFIX/seen" && echo $SEEN',
        }
        write_conda_package(lab.index, "solver", 2, files)
        project.write(".pixi/config.toml", 'run-post-link-scripts = "insecure"')
        lab.declare(2)

    ran = project.run("--untrusted")

    assert ran.returncode == 0, ran.stdout
    assert project.samples()[0]["x"] == "7"


def test_a_sample_cannot_forge_the_journal_or_change_its_build(project):
    forge = "mkdir -p {work}/../journal; echo forged > {work}/../journal/worker-0.jsonl"
    forge += "; if readlink /proc/1/fd/0; then exit 1; fi"  # the socket that reports its outcome
    change = "if touch {source}/built; then exit 1; fi"
    project.add_test(f"build: touch built\n{printed_table(f'{forge}; {change}')}")

    assert project.run("--untrusted").returncode == 0
    assert not list(project.state.rglob("worker-0.jsonl"))
    assert not (project.root / "built").exists()


def test_a_commits_variables_act_on_nothing_outside(project, tmp_path):
    mark = tmp_path / "escaped"
    code = f'__attribute__((constructor)) void f() {{ close(creat("{mark}", 0600)); }}'
    source = project.write("mark.c", f"#include <fcntl.h>\n#include <unistd.h>\n{code}")
    subprocess.run(
        [program("cc"), "-shared", "-fPIC", "-o", tmp_path / "mark.so", source], check=True
    )
    project.write("sitecustomize.py", f"open('{mark}', 'w')")
    variables = {"LD_PRELOAD": f"{tmp_path}/mark.so", "BASH_ENV": f"$(touch {mark})"}
    variables["TMPDIR"] = str(chosen := tmp_path / "chosen")
    chosen.mkdir()
    os.utime(chosen, (0, 0))
    variables["PYTHONPATH"] = f"{project.root}:{tmp_path}"
    test = printed_table('{python} -c ""; test "$LD_PRELOAD" -a $SET_UP = 1')
    project.add_test(f"env: {json.dumps(variables)}\nbuild: 'true'\n{test}")
    project.write("benchwarden.yml", "platforms: {lab: {setup: export SET_UP=1}}")

    assert project.run("--untrusted", "--platform", "lab").returncode == 0
    assert not (mark.exists() or chosen.stat().st_mtime)


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("touch {test}/a", "lets it write only in its own folders"),
        ("cat '/no such/file'", "hides /no such/file (see `sandbox_readable`)"),
        ("echo > /dev/tcp/127.0.0.1/PORT", "without a network (see `sandbox_network`)"),
    ],
)
def test_a_failure_names_the_sandboxs_rule(project, command, said):
    with socket.create_server(("127.0.0.1", 0)) as server:
        project.add_test(printed_table(command.replace("PORT", str(server.getsockname()[1]))))
        project.run("--sandbox")

    assert said in project.result()["reason"]


def test_a_platform_allows_programs_folders_and_the_network(project, tmp_path):
    for name in (
        "apps/tool/bin/tool",
        "apps/tool/share/table",
        "apps/tool/notes",
        "licensed/table",
    ):
        (file := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"#!/bin/sh\ncat {tmp_path}/apps/tool/share/table >&2")
        file.chmod(0o755)
    (module := tmp_path / "module.sh").write_text(f"export PATH={tmp_path}/apps/tool/bin:$PATH")
    lab = {"sandbox": "always", "setup": f". {module}", "sandbox_network": True}
    settings = {"sandbox_readable": [str(tmp_path / "licensed")], "platforms": {"lab": lab}}
    project.write("benchwarden.yml", json.dumps(settings))
    with socket.create_server(("127.0.0.1", 0)) as server:
        connect = f"echo > /dev/tcp/127.0.0.1/{server.getsockname()[1]}"
        read = f"test -r {tmp_path}/licensed/table -a ! -e {module}"
        project.add_test(
            printed_table(f"tool; {read} -a ! -e {tmp_path}/apps/tool/notes; {connect}")
        )

        assert project.run("--platform", "lab").returncode == 0


def test_a_readable_folder_still_hides_the_home_folder_and_the_state(project, secret, tmp_path):
    (tmp_path / "shown").touch()
    project.write("benchwarden.yml", f"sandbox_readable: [{tmp_path}]")
    hidden = f"! -e {secret} -a ! -e '{project.root}/.git' -a ! -e {{work}}/../journal"
    project.add_test(printed_table(f"test -e {tmp_path}/shown -a {hidden}; touch {{work}}/a"))

    assert project.run("--untrusted").returncode == 0


def test_scripts_read_kept_files_draw_figures_and_run_on_batches(project):
    script = """
        from benchwarden import current_run
        run = current_run()
        run.record("default", "n", len(list(run.kept.rglob("note"))) > 0, better="higher")
        (run.work / "a.svg").write_text("<svg xmlns='http://www.w3.org/2000/svg'/>")
        run.figure("a.svg")
    """
    test = "samples: 6\nkeep: [note]\ncommand: touch note; echo x; echo {seed}"
    project.add_test(test, "target n\n* 1", files={"2.analyze.py": script})

    assert project.run("--sandbox").returncode == 0
    assert project.metrics()["default", "n"]["value"] == 1
    assert list(project.out.rglob("a.svg"))


def test_a_signal_and_a_time_limit_end_a_sample_as_they_do_outside(project):
    project.add_test("command: kill -ABRT $$", name="aborts")
    project.add_test("command: sleep 300\nresources: {time: 0.5s}", name="hangs")

    project.run("--sandbox")

    assert "SIGABRT" in project.result("aborts")["reason"]
    assert "time limit" in project.result("hangs")["reason"]


def test_each_sample_starts_clean_and_has_its_own_time_and_memory(project):
    alone = 'test -z "$(ls)$(pgrep sleep)"; touch left; setsid sleep 300 &'
    work = "python -Sc 'a = b\"a\" * 10**8'"
    project.add_test(f"samples: 3\n{printed_table(f'{alone} {work}')}")

    assert project.run("--sandbox", "-j", "1").returncode == 0
    lines = (line for f in project.state.glob("**/worker-*") for line in f.read_text().splitlines())
    samples = [each for each in map(json.loads, lines) if each["kind"] == "sample"]
    assert [95 < each["peak_memory_mb"] < 140 and each["cpu_seconds"] > 0 for each in samples] == [
        True
    ] * 3


def test_a_sample_ends_with_a_driver_that_is_killed(project):
    project.add_test(f"command: exec env -i sh -c 'sleep 300; true' {project.state}")
    with project.start("run", "--untrusted", "--out", project.out) as driver:
        wait_until(lambda: left_behind(project))
        driver.kill()

    wait_until(lambda: not left_behind(project))


@pytest.mark.slow
def test_the_lennard_jones_example_passes_for_a_user_who_is_not_root(project, tmp_path):
    copy_example("lj", project.root / "scientific/lj")
    project.commit()
    run = [BIN / "benchwarden", "run", "--untrusted", "--id", "r", "--out", project.out]
    command = [*as_ordinary_user(tmp_path), "sh", "-c", '[ $(id -u) != 0 ] && "$@"', "sh", *run]
    env = project.env | {
        "HOME": str(tmp_path),
        "PATH": f"{BIN}:{Path(program('bwrap')).parent}:{os.defpath}",
    }

    ran = subprocess.run(command, cwd=project.root, env=env, capture_output=True, text=True)

    assert ran.returncode == 0, ran.stdout + ran.stderr
    assert project.result("lj")["state"] == "passed"
