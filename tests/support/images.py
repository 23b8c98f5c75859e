"""Small images made from busybox, and the real engines that run them."""

import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import weakref
from pathlib import Path

from tests.support.tools import program

# As root in a container, Apptainer asks for capabilities that only a new namespace has.
_APPTAINER = '#!/bin/sh\n[ "$(id -u)" = 0 ] && exec unshare -r {0} "$@"\nexec {0} "$@"\n'
# Its default limits may be above this machine's, and crun refuses some layouts of cgroups.
_PODMAN = """
[containers]
default_ulimits = ["nofile=1024:1024", "nproc=1024:1024"]
[engine]
runtime = "runc"
events_logger = "none"
tmp_dir = "{0}/tmp"
"""
_STORAGE = """
[storage]
driver = "overlay"
graphroot = "{0}/images"
runroot = "{0}/run"
options.overlay.skip_mount_home = "true"
"""


def write_root(folder, x=None):
    """A file system with no bash and no Python. Its program `solver` prints `x`."""
    (bin_ := folder / "bin").mkdir(parents=True, exist_ok=True)
    if not (bin_ / "busybox").exists():
        shutil.copy(program("busybox"), bin_)
        for name in (
            "sh",
            "env",
            "cat",
            "sleep",
            "setsid",
            "touch",
            "ls",
            "chmod",
            "nc",
            "rm",
            "mkdir",
        ):
            (bin_ / name).symlink_to("/bin/busybox")
    if x is not None:
        (bin_ / "solver").write_text(f"#!/bin/sh\necho x = {x}\n")
        (bin_ / "solver").chmod(0o755)
    return folder


def add_python(root):
    """Copy this Python into a file system, below /usr/local, with the libraries that it loads.

    Returns its folder for packages, which Debian's Python names differently.
    """
    prefix, unused = (
        root / "usr/local",
        ("test", "site-packages", "config-*", "idlelib", "*.opt-*"),
    )
    library = Path(os.__file__).parent
    shutil.copytree(library, prefix / "lib" / library.name, ignore=shutil.ignore_patterns(*unused))
    if wheels := sysconfig.get_config_var("WHEEL_PKG_DIR"):  # where Debian keeps pip for a venv
        shutil.copytree(wheels, root / wheels.lstrip("/"))
    (prefix / "bin").mkdir()
    python = shutil.copy(Path(sys.executable).resolve(), prefix / "bin/python3")
    listed = subprocess.run(["ldd", python, *library.glob("lib-dynload/*.so")], capture_output=True)
    for file in {Path(w) for w in listed.stdout.decode().split() if w[0] == "/" and w[-1] != ":"}:
        copy = root / (file.relative_to("/") if file.name.startswith("ld-") else f"lib/{file.name}")
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(file, copy)
    ask = [python, "-Ic", "import site; print(site.getsitepackages()[-1])"]
    packages = Path(subprocess.check_output(ask, text=True).strip())
    assert packages.is_relative_to(prefix.resolve())
    return packages


def use_engine(project, name):
    """Make `name` the engine that the project finds. Returns a function that calls it."""
    folder = project.root.parent / name
    (bin_ := folder / "bin").mkdir(parents=True)
    folders = project.env["PATH"].split(os.pathsep)
    if name == "docker":  # Podman takes Docker's options, so it stands in for the daemon
        for path in (
            path for each in folders if Path(each).is_dir() for path in Path(each).iterdir()
        ):
            if path.name not in ("podman", "docker") and not os.path.lexists(bin_ / path.name):
                (bin_ / path.name).symlink_to(path)
        folders = []
    project.env["PATH"] = os.pathsep.join([str(bin_), *folders])
    if name == "apptainer":
        (bin_ / name).write_text(_APPTAINER.format(shlex.quote(real := program(name))))
        (bin_ / name).chmod(0o755)
        project.env["PATH"] += os.pathsep + str(Path(real).parent)
        project.env["APPTAINER_CACHEDIR"] = str(folder / "cache")
        project.env["APPTAINER_IGNORE_FAKEROOT_COMMAND"] = "1"  # busybox cannot run that
    else:
        (bin_ / name).symlink_to(program("podman"))
        # It flushes the whole file system for each container, which is slow on a busy disk.
        store = tempfile.mkdtemp(prefix="podman-", dir="/dev/shm")
        weakref.finalize(project, shutil.rmtree, store, ignore_errors=True)
        (folder / "engine.conf").write_text(_PODMAN.format(store))
        (folder / "storage.conf").write_text(_STORAGE.format(store))
        project.env["CONTAINERS_CONF"] = str(folder / "engine.conf")
        project.env["CONTAINERS_STORAGE_CONF"] = str(folder / "storage.conf")

    def call(*arguments):
        command = [bin_ / name, *arguments]
        return subprocess.check_output(command, env=project.env, text=True).strip()

    return call
