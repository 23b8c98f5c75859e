"""Putting new cutoffs in place of the old, which are never lost."""

import shutil
from itertools import count
from pathlib import Path

from benchwarden.definitions.file_names import CUTOFFS_FILES, find_file, is_cutoffs
from benchwarden.execution.source import git
from benchwarden.result.store import write_whole
from benchwarden.words import from_here


def cutoffs_files(folder: Path) -> list[Path]:
    """All that installing may write, or has written."""
    return [folder / CUTOFFS_FILES[0], *(p for p in folder.iterdir() if is_cutoffs(p.name))]


def install(text: str, folder: Path) -> str:
    """Says what was done."""
    old = find_file(folder, *CUTOFFS_FILES)
    path = old or folder / CUTOFFS_FILES[0]
    if old and old.read_bytes() == text.encode():
        return f"{from_here(path)} is unchanged."
    kept = f" {_keep(old)}" if old else ""
    write_whole(path, text)
    return f"Wrote {from_here(path)}.{kept}"


def _keep(old: Path) -> str:
    if git(old.parent, "show", f"HEAD:./{old.name}") == old.read_bytes():
        return "The old cutoffs are in git."
    names = (old.with_name(f"{old.name}.old{number if number > 1 else ''}") for number in count(1))
    copy = next(each for each in names if not each.exists())
    shutil.copyfile(old, copy)
    return f"The old cutoffs are in {copy.name}; remove it when you no longer need it."
