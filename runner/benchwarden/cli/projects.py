"""Finding the project that a command line means."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from benchwarden.definitions.project import Project

Tests = Annotated[
    list[str] | None,
    typer.Argument(metavar="[TEST]...", help="Names, patterns or paths. Default: all tests."),
]


def open_project(wanted: Sequence[str] | None, trusted_settings: Path | None = None) -> Project:
    from benchwarden.definitions.project import find_root, is_root, load_project

    root = find_root(Path.cwd())
    # From outside any project, the path of a test leads to its own.
    if not is_root(root) and wanted and Path(wanted[0]).exists():
        root = found if is_root(found := find_root(Path(wanted[0]))) else root
    return load_project(root, trusted_settings)
