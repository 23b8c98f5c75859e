"""Finding the project that a command line means."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from benchwarden.definitions.project import Project

Test = Annotated[str, typer.Argument(metavar="TEST", help="A test's name or path.")]
Tests = Annotated[
    list[str] | None,
    typer.Argument(metavar="TEST", help="Names, patterns or paths. Default: all tests."),
]


def open_project(wanted: Sequence[str] | None, trusted_settings: Path | None = None) -> Project:
    from benchwarden.definitions.project import project_of

    return project_of(wanted, trusted_settings)
