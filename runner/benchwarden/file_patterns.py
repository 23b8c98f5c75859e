"""The patterns of `files`, which workers, comparisons and references must all read alike."""

from __future__ import annotations

from collections.abc import Sequence
from fnmatch import fnmatchcase

_NEVER = {".git", ".gitattributes", ".gitignore", ".DS_Store", "__pycache__"}


def matches(pattern: str, name: str) -> bool:
    """Whether a file's path, or a folder above it, fits the pattern. `**` is any folders."""
    parts = name.split("/")
    wanted = [each for each in pattern.split("/") if each not in ("", ".")]
    return _NEVER.isdisjoint(parts) and _fits(wanted, parts)


def _fits(wanted: Sequence[str], parts: Sequence[str]) -> bool:
    if not wanted:
        return True
    if wanted[0] == "**":
        return any(_fits(wanted[1:], parts[at:]) for at in range(len(parts)))
    is_same = bool(parts) and (parts[0] == wanted[0] or fnmatchcase(parts[0], wanted[0]))
    return is_same and _fits(wanted[1:], parts[1:])
