"""Finds the outside programs that some tests need."""

import os
import shutil
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
TOOLS = ROOT / ".tools"
_FROM_CONDA = (
    "act",
    "actionlint",
    "shellcheck",
    "apptainer",
    "bwrap",
    "pixi",
    "pwsh",
    "uv",
    "lmp",
    "ngspice",
)


def missing(what):
    """Skip the test because `what` is missing, except in CI, where nothing may skip."""
    if os.environ.get("BENCHWARDEN_NO_SKIPS"):
        pytest.fail(f"{what} is missing")
    pytest.skip(f"needs {what}")


def program(name):
    folders = (
        TOOLS / each / "bin" for each in ("conda", "", "environments", "simulators", "powershell")
    )
    search = os.pathsep.join([*map(str, folders), os.environ["PATH"]])
    hint = ", which .ci/tools fetches with micromamba" if name in _FROM_CONDA else ""
    return shutil.which(name, path=search) or missing(name + hint)


def library(name):
    return import_module(name) if find_spec(name) else missing(f"the Python package {name}")
