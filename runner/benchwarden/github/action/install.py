"""Installs benchwarden from the action's checkout, and prints the installation's Python.

Run as a script before anything is installed, so it uses the standard library only.
Usage: install.py CHECKOUT CACHE
"""

import hashlib
import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

if sys.platform == "win32":
    import _winapi

    _PYTHON = "Scripts/python.exe"

    def _link(folder: Path, link: Path) -> None:
        """Unlike a symbolic link, a junction takes no privilege."""
        _winapi.CreateJunction(str(folder), str(link))

else:
    _PYTHON = "bin/python"

    def _link(folder: Path, link: Path) -> None:
        link.symlink_to(folder.name)


def content_key(checkout: Path) -> str:
    """Hash the source and the kind of machine, but not the checkout's path."""
    machine = (sys.version, sys.base_prefix, platform.machine(), platform.libc_ver())
    digest = hashlib.sha256(repr(machine).encode())
    for file in sorted([checkout / "pyproject.toml", *(checkout / "runner").rglob("*")]):
        if file.is_file() and "__pycache__" not in file.parts:
            digest.update(os.fsencode(file.relative_to(checkout)) + b"\0")
            digest.update(hashlib.sha256(file.read_bytes()).digest())
    return digest.hexdigest()[:16]


def install(checkout: Path, cache: Path) -> Path:
    """Each job builds in its own folder and the first to finish links it, so no lock is needed."""
    ready = cache / content_key(checkout)
    if os.path.lexists(ready) and not (ready / _PYTHON).exists():
        ready.unlink(missing_ok=True)
    if ready.exists():
        print(f"Reusing benchwarden in {ready}", file=sys.stderr)
    else:
        print(f"Installing benchwarden in {ready}", file=sys.stderr, flush=True)
        cache.mkdir(parents=True, exist_ok=True)
        _build_and_link(checkout, ready)
    return ready.resolve() / _PYTHON


def _build_and_link(checkout: Path, ready: Path) -> None:
    venv = ready.with_name(f"{ready.name}-{os.urandom(4).hex()}")
    venv.mkdir()
    try:
        venv.chmod(0o755)
        _call(sys.executable, "-I", "-m", "venv", venv)
        # A cluster's glibc is often too old for the newest wheels, and building them would fail.
        pip = (venv / _PYTHON, "-I", "-m", "pip", "install", "--prefer-binary")
        _call(*pip, "-q", "--no-compile", f"{checkout}[arrays,models,structures]")
        _link(venv, ready)
    except FileExistsError:
        print("Another job installed it first.", file=sys.stderr)
    finally:
        if ready.resolve() != venv.resolve():
            shutil.rmtree(venv, ignore_errors=True)


def _call(*command: str | Path) -> None:
    subprocess.run(command, check=True, stdout=sys.stderr)


if __name__ == "__main__":
    try:
        python = install(Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve())
        # bash would keep the carriage return of a line end on Windows.
        sys.stdout.buffer.write(os.fsencode(python.as_posix()) + b"\n")
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(
            f"error: benchwarden could not be installed with {sys.executable} ({error}).\n"
            "The runner needs Python's venv module (python3-venv on Debian and Ubuntu), a package "
            f"index that pip can reach, and permission to write in {sys.argv[2]}."
        )
