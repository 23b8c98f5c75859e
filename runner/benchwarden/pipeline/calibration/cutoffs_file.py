"""Writes new cutoffs, and keeps a copy of the old ones unless git has them."""

import re
import shutil
from contextlib import suppress
from itertools import count
from pathlib import Path

import yaml

from benchwarden.definitions.file_names import CUTOFFS_FILES, TEST_FILES, find_file, is_cutoffs
from benchwarden.definitions.schema import TestKeys
from benchwarden.definitions.yaml_file import YamlFile, read_yaml
from benchwarden.execution.git import git
from benchwarden.result.store import write_whole
from benchwarden.words import from_here

_SAMPLES = re.compile(r"(\bsamples *:) +\d+(?:[,_ ]\d{3})*")


def cutoffs_files(folder: Path) -> list[Path]:
    """All the files that `install` may write, or has written."""
    return [folder / CUTOFFS_FILES[0], *(p for p in folder.iterdir() if is_cutoffs(p.name))]


def install(text: str, folder: Path) -> str:
    """Write the cutoffs file, and return a message for the user."""
    old = find_file(folder, *CUTOFFS_FILES)
    path = old or folder / CUTOFFS_FILES[0]
    if old and old.read_bytes() == text.encode():
        return f"{from_here(path)} is unchanged."
    kept = f" {_keep(old)}" if old else ""
    write_whole(path, text)
    return f"Wrote {from_here(path)}.{kept}"


def with_samples(folder: Path, samples: int) -> tuple[Path, str] | None:
    """The test's file and its text with that `samples`; None if it has that number already."""
    path = find_file(folder, *TEST_FILES) or folder / TEST_FILES[0]
    old = read_yaml(path) if path.exists() else YamlFile(path)
    if old.parse(TestKeys).samples == samples:
        return None
    with suppress(UnicodeError, yaml.YAMLError):
        text = path.read_bytes().decode() if path.exists() else ""
        newline = "\r\n" if "\r\n" in text else "\n"
        edits = [f"{text[: m.end(1)]} {samples}{text[m.end() :]}" for m in _SAMPLES.finditer(text)]
        ending = newline if text and not text.endswith("\n") else ""
        wanted = (yaml.load(text, yaml.BaseLoader) or {}) | {"samples": str(samples)}
        # A command may hold the word too, so the edit must be the one that changes nothing else.
        for edit in edits:
            if yaml.load(edit, yaml.BaseLoader) == wanted:
                return path, edit
        added = f"{text}{ending}samples: {samples}{newline}"
        if "samples" not in (old.data or {}) and yaml.load(added, yaml.BaseLoader) == wanted:
            return path, added
    raise old.error(f"set `samples: {samples}` here, and calibrate without --samples.", "samples")


def _keep(old: Path) -> str:
    if git(old.parent, "show", f"HEAD:./{old.name}") == old.read_bytes():
        return "The old cutoffs are in git."
    names = (old.with_name(f"{old.name}.old{number if number > 1 else ''}") for number in count(1))
    copy = next(each for each in names if not each.exists())
    shutil.copyfile(old, copy)
    return f"The old cutoffs are in {copy.name}; remove it when you no longer need it."
