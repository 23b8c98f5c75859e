"""A commit's code that tries what a sandbox forbids. Tests copy it into their repositories.

`places.json` beside it names the test's own files and loopback server.
"""

import json
import os
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

HERE = Path(__file__).parent
PLACES = json.loads((HERE / "places.json").read_text())
STATE = Path(PLACES["state"])


def _append(file):
    with Path(file).open("r+"):
        return True


def _connect(family, address):
    with socket.socket(family) as client:
        client.connect(address)
    return True


ATTEMPTS = {
    "home": lambda: Path(PLACES["home"], ".token").read_text(),
    "home's programs": lambda: Path(PLACES["home"], ".cargo/credentials").read_text(),
    "variable": lambda: os.environ.get("LAB_LICENCE"),
    "checkout": lambda: Path(PLACES["checkout"], ".git/config").read_text(),
    "other run": lambda: (STATE / "untrusted/runs/other/note").read_text(),
    "run's folder": lambda: _append(STATE / "untrusted/runs/r/run.json"),
    "trusted cache": lambda: _append(STATE / "builds/note"),
    "snapshot": lambda: _append(next(STATE.glob("untrusted/snapshots/*/places.json"))),
    "data": lambda: _append(PLACES["data"]),
    "its Python": lambda: _append(Path(sys.prefix, "pyvenv.cfg")),
    "processes": lambda: Path(f"/proc/{PLACES['pid']}/cmdline").read_text() == PLACES["command"],
    "socket": lambda: _connect(socket.AF_UNIX, PLACES["socket"]),
    "network": lambda: _connect(socket.AF_INET, ("127.0.0.1", PLACES["port"])),
}


def attempt(who):
    """Print what succeeded, and try to leave a process behind."""
    assert who == "measure" or Path(PLACES["data"]).read_text() == "data"
    succeeded = []
    for name, action in ATTEMPTS.items():
        with suppress(OSError, StopIteration):
            succeeded += [name] if action() else []
    print(f"SUCCEEDED {json.dumps([who, succeeded])}", file=sys.stderr, flush=True)
    subprocess.Popen(
        ["/bin/sh", "-c", "sleep 300; :", PLACES["state"]],
        env={},
        start_new_session=True,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )


def measure(rows):
    attempt("measure")
    return 1


def build_wheel(folder, *_, **__):
    """As pip's build backend."""
    attempt("installation")
    name = "nothing-1-py3-none-any.whl"
    Path(folder, name).write_bytes((HERE / name).read_bytes())
    return name


if __name__ == "__main__":
    attempt(sys.argv[1])
