"""What works outside the sandbox must work inside, or a stranger's good change would fail."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.project import BIN
from tests.support.tools import program

TABLE = "echo x; echo 1"
USUAL = """
    import os, socket, sqlite3, ssl, tempfile
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import Manager, shared_memory

    import matplotlib

    if __name__ == "__main__":
        with ProcessPoolExecutor(1) as pool, Manager() as manager:
            assert pool.submit(abs, -1).result() == manager.Value("i", 1).value
        shared_memory.SharedMemory(create=True, size=10**7).unlink()
        # Failing that, matplotlib would list all fonts again in each sample.
        assert matplotlib.get_cachedir() == os.environ["XDG_CACHE_HOME"] + "/matplotlib"
        # MPI, Dask and PyTorch connect to themselves in this way.
        assert socket.gethostname() == "localhost"
        with socket.create_server((socket.gethostname(), 0)) as server:
            socket.create_connection(server.getsockname()).close()
        os.openpty()
"""


@pytest.fixture
def home(secret):
    return secret.parent


def passes(project):
    ran = project.run("--untrusted")
    assert ran.returncode == 0, ran.stdout
    return True


def test_processes_share_memory_and_a_build_finds_its_version(project, home):
    project.write("usual.py", USUAL)
    project.add_test(
        "build: git describe --tags --dirty > version\n"
        f"command: grep -qx v1.2 {{source}}/version; python {{source}}/usual.py; {TABLE}"
    )
    project.commit()
    project.git("tag", "v1.2")

    assert passes(project)


@pytest.mark.parametrize(
    ("installation", "marker", "on_path"),
    [
        (".pyenv/versions/3.9.1", "bin/python", ".pyenv/shims"),
        ("miniforge3/envs/lab", "conda-meta/history", "miniforge3/envs/lab/bin"),
    ],
)
def test_a_python_in_the_home_folder_runs(project, home, installation, marker, on_path):
    prefix = home / installation
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", prefix], check=True)
    (prefix / "pyvenv.cfg").rename(prefix / "bin/pyvenv.cfg")  # or it would mark the folder
    (next(prefix.glob("lib/*/site-packages")) / "solver.py").touch()
    for path in (prefix / marker, home / on_path / "lab-python"):
        path.parent.mkdir(exist_ok=True)
    if not (prefix / marker).exists():
        (prefix / marker).touch()
    path.write_text(f'#!/bin/sh\nexec {prefix}/bin/python "$@"')
    path.chmod(0o755)
    project.env["PATH"] += f"{os.pathsep}{path.parent}"
    project.add_test(f"command: lab-python -c 'import solver'; {TABLE}")

    assert passes(project)


def test_libraries_in_the_home_folder_are_found_but_not_the_logins_beside_them(project, home):
    env = project.env | {"R_LIBS_USER": ""}
    asked = [program("Rscript"), "-e", "cat(path.expand(Sys.getenv('R_LIBS_USER')))"]
    of_r = Path(subprocess.check_output(asked, env=env, text=True))
    shown = [of_r / "a", home / ".local/lib/python3.9/site-packages/a"]
    hidden = [home / "R/notes", home / ".local/share/keyrings/a"]
    for file in (*shown, *hidden):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch()
    checks = [f"test -e {file}" for file in shown] + [f"test ! -e {file}" for file in hidden]
    checks.append(f"Rscript -e 'stopifnot(\"{of_r}\" %in% .libPaths())'")
    project.add_test(f"command: {'; '.join(checks)}; {TABLE}")

    assert passes(project)


def test_a_gpus_device_files_are_there_and_no_others(project):
    machine = [program("bwrap"), "--dev-bind", "/", "/", "--dev", "/dev"]
    for name in ("nvidia0", "dri/a", "sda"):
        machine += ["--dev-bind", "/dev/zero", f"/dev/{name}"]
    machine += ["--cap-add", "ALL"] if os.getuid() == 0 else []
    use = "echo > /dev/nvidia0; head -c1 /dev/dri/a >&2; test ! -e /dev/sda"
    project.add_test(f"command: {use}; {TABLE}")

    assert_passes_within(machine, project)


def test_a_user_whom_only_a_directory_service_knows_has_a_name(project, tmp_path):
    """The sandbox hides the socket of sssd or nscd, as it does every other."""
    machine = [program("bwrap"), "--dev-bind", "/", "/", "--unshare-user"]
    machine += ["--uid", "54321", "--gid", "54322"]
    project.env |= {"USER": "ada", "LOGNAME": "ada"}
    project.add_test(f"command: test $(id -un) = ada; id -gn >&2; id root >&2; {TABLE}")

    assert_passes_within(machine, project)


def assert_passes_within(machine, project):
    run = [*machine, BIN / "benchwarden", "run", "--untrusted", "--out", project.out]
    ran = subprocess.run(run, cwd=project.root, env=project.env, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stdout + ran.stderr
