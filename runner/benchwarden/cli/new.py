"""`benchwarden new`."""

import re
from importlib.resources import files
from pathlib import Path
from typing import Annotated

import typer

from benchwarden.errors import UserError


def new(
    name: Annotated[str, typer.Argument(help="The test's name, such as docking/redock.")],
    scripts: Annotated[
        bool, typer.Option("--scripts", help="Write numbered scripts instead of a command.")
    ] = False,
) -> None:
    """Write a test directory that runs as it is, with the lines to edit marked."""
    from benchwarden.definitions.catalog import list_tests
    from benchwarden.definitions.project import find_root, load_project
    from benchwarden.definitions.readme import template

    if not re.fullmatch(r"\w[\w.+-]*(/\w[\w.+-]*)*", name):
        raise UserError(f"'{name}' must be letters, digits, dots and dashes, with / after a suite.")
    project = load_project(find_root(Path.cwd()))
    folder = project.tests_folder / name
    if folder.exists():
        raise UserError("this exists already. Choose another name.", folder)
    if outer := next((each for each in list_tests(project) if name.startswith(f"{each}/")), None):
        raise UserError(f"'{outer}' is a test, so it cannot be a suite too. Choose another name.")
    folder.mkdir(parents=True)
    starters = files("benchwarden.cli") / "starters"
    for kind in ("common", "scripts" if scripts else "command"):
        for file in (starters / kind).iterdir():
            if file.is_file():
                (folder / file.name).write_bytes(file.read_bytes())
    (folder / "readme.md").write_text(template(name), encoding="utf-8")
    print(
        f"Wrote {folder.relative_to(Path.cwd()) if folder.is_relative_to(Path.cwd()) else folder}\n"
        f"  1. Try it:  benchwarden run {name}\n"
        "  2. Change the lines marked EDIT, and answer the questions in readme.md.\n"
        f"  3. See what is left:  benchwarden check {name}"
    )
