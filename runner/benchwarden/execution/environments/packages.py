"""Listing the packages that a Python would import, and those of a conda environment."""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from packaging.utils import canonicalize_name

from benchwarden.execution.worker.launcher import Launcher

# The names of folders are read, since importlib.metadata takes many times as long.
_LIST = """
import json, os, sys
def is_local(path):
    note = os.path.join(path, "direct_url.json")
    return path.endswith(".egg-link") or os.path.isfile(note) and "dir_info" in open(note).read()
def listed(folder):
    names = os.listdir(folder) if os.path.isdir(folder) and os.access(folder, os.R_OK) else []
    found = sorted(name for name in names if name.endswith(("-info", ".egg-link")))
    return [(name, is_local(os.path.join(folder, name))) for name in found]
print(json.dumps([(folder, listed(folder)) for folder in sys.path if os.path.isabs(folder)]))
"""
_FOLDER = re.compile(r"([^-]+)-([^-]+).*\.(?:dist|egg)-info|(.+)\.egg-link")


class InstalledPackage(NamedTuple):
    version: str
    folder: Path
    is_local: bool
    """Whether it was installed from a folder of code, as the project itself is."""


_LISTED: dict[str, tuple[list[Path], list[int], dict[str, InstalledPackage]]] = {}


def python_packages(
    python: str, env: Mapping[str, str], launcher: Launcher
) -> dict[str, InstalledPackage]:
    """There are none if the interpreter fails. It is asked again only if its folders change."""
    key = repr([python, env, launcher])
    if (known := _LISTED.get(key)) and _times(known[0]) == known[1]:
        return known[2]
    packages: dict[str, InstalledPackage] = {}
    with suppress(OSError, ValueError, IndexError, TypeError):
        answer = json.loads(launcher.capture([python, "-c", _LIST], env).stdout.splitlines()[-1])
        for folder, entries in answer:
            for entry, is_local in entries:
                if match := _FOLDER.fullmatch(entry):
                    package = InstalledPackage(match[2] or "", Path(folder), is_local)
                    packages.setdefault(canonicalize_name(match[1] or match[3]), package)
        folders = [Path(folder) for folder, _ in answer]
        _LISTED[key] = folders, _times(folders), packages
    return packages


def _times(folders: Sequence[Path]) -> list[int]:
    times = []
    for folder in folders:
        with suppress(OSError):
            times.append(folder.stat().st_mtime_ns)
    return times


def conda_packages(prefix: Path) -> dict[str, str]:
    records = (file.stem.rsplit("-", 2) for file in prefix.glob("conda-meta/*-*-*.json"))
    return {name: version for name, version, _ in records}
