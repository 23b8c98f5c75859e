"""The folders in which this machine keeps programs and libraries, going by its variables."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

_SEARCH_PATHS = re.compile(
    r"(C|PYTHON|.*LIBRARY_|.*_INCLUDE_|PKG_CONFIG_|CMAKE_PREFIX_)PATH|PERL5LIB|R_LIBS.*"
    r"|(PYTHON|R_|JAVA_|CUDA_|RUSTUP_)HOME|CUDA_(PATH|ROOT)|MKLROOT|EBROOT.*|MAMBA_EXE"
    r"|SSL_CERT_.*|GIT_SSL_CAINFO|.*_CA_BUNDLE|PIP_(CERT|FIND_LINKS)|(PIP|UV)_(BUILD_)?CONSTRAINT"
)
_ONLY_SOFTWARE = ("pyvenv.cfg", "conda-meta", "lib/python*/os.py", "versions/*/bin")
"""These mark a folder as an installation of Python or conda, or as pyenv's."""
_USERS_LIBRARIES = (".local/lib/python*/site-packages", "R/*-library")
"""Python and R look for packages here, in the home folder, without being told."""


def program_folders(env: Mapping[str, str], private: Sequence[str]) -> list[Path]:
    """`env` must hold nothing that an untrusted commit chose."""
    lists = (to for name, to in env.items() if _SEARCH_PATHS.fullmatch(name))
    found = [path for each in lists for path in _paths(each)]
    for home in _paths(env.get("HOME", "")):
        with suppress(OSError):
            found += [path for pattern in _USERS_LIBRARIES for path in sorted(home.glob(pattern))]
    for folder in _paths(env.get("PATH", "")):
        found += [folder, *_installation(folder, private)]
        for program in _linked_from(folder):
            found += [program, *_installation(program.parent, private)]
    return harmless(found, private)


def harmless(paths: Iterable[Path], private: Sequence[str]) -> list[Path]:
    """The paths that exist, and hold none of the `private` folders."""
    closed = [Path(os.path.realpath(each)) for each in (*private, "/tmp", "/run", "/proc", "/dev")]
    real = {path: Path(os.path.realpath(path)) for path in paths if os.path.exists(path)}  # noqa: PTH110
    return [path for path, to in real.items() if not any(c.is_relative_to(to) for c in closed)]


def _paths(listed: str) -> Iterator[Path]:
    return (Path(each) for each in listed.split(os.pathsep) if each.startswith("/"))


def _linked_from(folder: Path) -> Iterator[Path]:
    """The programs that lie elsewhere, as those of pipx do."""
    with suppress(OSError):
        if not folder.resolve().is_relative_to("/usr") or folder.is_relative_to("/usr/local"):
            for entry in list(os.scandir(folder)):
                if entry.is_symlink() and entry.is_file() and os.access(entry, os.X_OK):
                    yield Path(entry).resolve()


def _installation(folder: Path, private: Sequence[str]) -> Iterator[Path]:
    """What belongs to a `bin`. The rest beside it may be a lab's data, or logins as in ~/.cargo."""
    prefix = folder.parent
    if folder.name not in ("bin", "sbin", "shims", "condabin"):
        return
    with suppress(OSError):
        if any(any(prefix.glob(mark)) for mark in _ONLY_SOFTWARE):
            yield prefix
            if (python := folder / "python").is_symlink():  # as in a virtual environment
                yield python.resolve().parent.parent
        elif not any(map(prefix.resolve().is_relative_to, map(os.path.realpath, private))):
            yield from map(prefix.joinpath, ("lib", "lib64", "libexec", "share", "include"))
            yield from map(prefix.joinpath, ("etc/apptainer", "var/apptainer"))
