"""Finding what can make an environment of a given Python."""

import os
import shutil
import sys
from pathlib import Path

from benchwarden.models.process import call
from benchwarden.models.request import LoadedRequest

_VENV_PROBE = "import ensurepip, platform, venv; print(platform.python_version())"


def find_python(request: LoadedRequest, version: str) -> str | None:
    """This one, one on PATH or one of pyenv's, if it can make a virtual environment."""
    series = ".".join(version.split(".")[:2])
    pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
    installed = sorted(pyenv.glob(f"versions/{series}.*/bin/python"), reverse=True)
    for python in filter(None, [sys.executable, shutil.which(f"python{series}"), *installed]):
        ran = call(request, [python, "-Ic", _VENV_PROBE], limit=60)
        if not ran.problem and f"{ran.last_line}.".startswith(f"{version}."):
            return os.path.realpath(python)
    return None


def find_conda() -> str | None:
    """Each may be a shell function only, which leaves its program's path in a variable."""
    names = [
        "micromamba",
        os.environ.get("MAMBA_EXE"),
        "mamba",
        "conda",
        os.environ.get("CONDA_EXE"),
    ]
    return next(filter(None, map(shutil.which, filter(None, names))), None)
