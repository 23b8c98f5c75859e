"""A model's files on disk: listing, weighing and copying them."""

import os
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path

from benchwarden.tables.text import LFS_POINTER

MB = 1024**2
_ENVIRONMENT_MARKERS = ("pyvenv.cfg", "conda-meta")


def files_in(folder: Path) -> list[Path]:
    return [entry for entry in _entries(folder) if entry.is_file()]


def _entries(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """With what links lead to, and without git's folder, results and Python environments."""
    real = folder.resolve()
    if any(each.is_relative_to(real) for each in above):
        return  # a link back up
    for entry in sorted(folder.iterdir()):
        if entry.name in (".git", "__pycache__", "benchwarden-results"):
            continue
        if entry.is_file():
            yield entry
        elif entry.is_dir() and not any((entry / mark).exists() for mark in _ENVIRONMENT_MARKERS):
            yield entry
            yield from _entries(entry, (*above, real))


def megabytes(size: float) -> float:
    """Never 0, which a hub refuses as a size in the metadata."""
    return max(round(size / MB, 2), 0.01)


def size_of(files: Iterable[Path]) -> int:
    return sum(file.stat().st_size for file in files)


def disk_usage(folder: Path) -> int:
    """Links count as links."""
    paths = (Path(parent, name) for parent, _, names in os.walk(folder) for name in names)
    return sum(path.lstat().st_size for path in paths)


def is_pointer(file: Path) -> bool:
    """Whether Git LFS has left a note in place of the file."""
    is_small = file.is_file() and file.stat().st_size < 1024
    return is_small and file.read_bytes().startswith(LFS_POINTER)


def remove_outside_links(folder: Path) -> None:
    for parent, folders, files in os.walk(folder):
        for path in filter(Path.is_symlink, (Path(parent, name) for name in folders + files)):
            if not Path(os.path.realpath(path)).is_relative_to(folder.resolve()):
                path.unlink()


def copy_model(folder: Path, copy: Path) -> None:
    """The copy has no links, so nothing that is written in it can reach the original."""
    entries = list(_entries(folder))
    copy.mkdir(parents=True)
    for entry in entries:
        target = copy / entry.relative_to(folder)
        if entry.is_dir():
            target.mkdir()
        else:
            shutil.copyfile(entry, target)
            target.chmod(entry.stat().st_mode & 0o777 | 0o600)
