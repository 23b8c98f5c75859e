"""A stand-in for docker and podman, which refuses what they would not know.

Usage: container_engine.py FOLDER NAME ARGUMENTS... An image is a folder below FOLDER/images.
It counts as already on this machine if it has a file `digests`, with their number.
"""

import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path

SERVER = Path(__file__).with_name("model_servers.py")


def install(folder, name):
    """Write the stand-in command, and return the folder to put on PATH."""
    (folder / "bin").mkdir(parents=True, exist_ok=True)
    start = shlex.join([sys.executable, "-S", __file__, str(folder), name])
    (folder / "bin" / name).write_text(f'#!/bin/sh\nexec {start} "$@"\n')
    (folder / "bin" / name).chmod(0o755)
    return folder / "bin"


def image_folder(folder, image):
    return folder / "images" / image.removeprefix("docker.io/")


def _existing(path):
    return path if path.exists() else sys.exit("no such image")


def _docker(folder, arguments):
    match arguments:
        case ["info"] | ["rmi", _]:
            sys.exit("Cannot connect to the daemon" if (folder / "down").exists() else 0)
        case ["image", "inspect", "--format", "{{len .RepoDigests}}", image]:
            print(_existing(image_folder(folder, image) / "digests").read_text())
        case ["pull", image] | ["image", "inspect", "--format", "{{.Size}}", image]:
            _existing(image_folder(folder, image))
            print(300 * 2**20)
        case ["run", "--detach", *options, "--name", name, "--publish", ports, image]:
            assert all(each.startswith(("--env=", "--http-proxy=")) for each in options)
            _start(folder / name, image_folder(folder, image), ports)
        case ["container", "inspect", "--format", "{{.State.Running}}", name]:
            print("true" if (folder / name).exists() else "false")
        case ["logs", "--tail", _, _]:
            print("ImportError: no module named rdkit")
        case ["exec", _, "sh", "-c", _]:
            print(50 * 2**20)
        case ["rm", "--force", name]:
            os.kill(int((folder / name).read_text()), signal.SIGKILL)
        case _:
            sys.exit(f"unknown command {arguments}")


def _start(note, image, ports):
    host, port, inside = ports.split(":")
    assert (host, inside) == ("127.0.0.1", "80")
    if not (image / "dies").exists():
        server = subprocess.Popen(
            [sys.executable, "-S", SERVER, image, port], start_new_session=True
        )
        note.write_text(str(server.pid))


if __name__ == "__main__":
    home, engine, *words = sys.argv[1:]
    with Path(home, "calls").open("a") as calls:
        print(engine, *words, file=calls)
    _docker(Path(home), words)
