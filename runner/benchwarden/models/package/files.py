"""A model's files on disk: listing, measuring and copying them, and checking its weights."""

import os
import re
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path

from benchwarden.models.checks import CheckResult, warning
from benchwarden.models.hub import Files
from benchwarden.models.package.metadata import Metadata
from benchwarden.tables.text import LFS_POINTER
from benchwarden.words import counted, listing

MB = 1024**2
_SIZE_IN_POINTER = re.compile(rb"(?m)^size (\d{1,18})\r?$")
_ENVIRONMENT_MARKERS = ("pyvenv.cfg", "conda-meta")


def files_in(folder: Path) -> list[Path]:
    return [entry for entry in _entries(folder) if entry.is_file()]


def _entries(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """Follow links, and skip git's folder, results and Python environments."""
    real = folder.resolve()
    if any(each.is_relative_to(real) for each in above):
        return  # a link to a parent folder
    for entry in sorted(folder.iterdir()):
        if entry.name in (".git", "__pycache__", "benchwarden-results"):
            continue
        if entry.is_file():
            yield entry
        elif entry.is_dir() and not any((entry / mark).exists() for mark in _ENVIRONMENT_MARKERS):
            yield entry
            yield from _entries(entry, (*above, real))


def megabytes(size: float) -> float:
    """The result is never 0, which a hub refuses as a size in the metadata."""
    return max(round(size / MB, 2), 0.01)


def size_of(files: Iterable[Path]) -> int:
    """A Git LFS pointer counts as the file that it stands for."""
    return sum(map(_real_size, files))


def _real_size(file: Path) -> int:
    stated = _SIZE_IN_POINTER.search(file.read_bytes()) if is_pointer(file) else None
    return int(stated[1]) if stated else file.stat().st_size


def disk_usage(folder: Path) -> int:
    """Sum the sizes without following links."""
    paths = (Path(parent, name) for parent, _, names in os.walk(folder) for name in names)
    return sum(path.lstat().st_size for path in paths)


def is_pointer(file: Path) -> bool:
    """Whether the file is a Git LFS pointer, which stands in for the content."""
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


def check_weights(folder: Path, files: list[Path], metadata: Metadata, names: Files) -> CheckResult:
    if pointers := [file.relative_to(folder).as_posix() for file in files if is_pointer(file)]:
        return warning(
            f"There is only a Git LFS pointer for {counted(len(pointers), 'file')}: "
            f"{listing(pointers, limit=2)}.",
            "In a folder, run `git lfs pull`. From GitHub, --surface downloads them.",
        )
    if lacks_weights(folder, files, metadata, names):
        return warning(
            f"Model Size is {metadata['Model Size']:,.0f} MB, far more than is here, and "
            f"{names.weights_elsewhere} says that files are kept outside git.",
            f"Download the weights into {names.weights}, or use --from_s3.",
        )
    return CheckResult("No file is a Git LFS pointer.")


def lacks_weights(folder: Path, files: list[Path], metadata: Metadata, names: Files) -> bool:
    stated = metadata.get("Model Size")
    if not (isinstance(stated, int | float) and (folder / names.weights_elsewhere).exists()):
        return False
    # The stated size is rounded up, and may count git's history.
    return 2 * size_of(files) / MB + 5 < stated < 1e9
