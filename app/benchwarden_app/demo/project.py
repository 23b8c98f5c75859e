"""The demo's project: the Lennard-Jones example, and the pushes that are made to it."""

import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from benchwarden.cli.demo import EXAMPLE
from benchwarden.errors import PlatformError

BRANCH = "main"
_CODE = "search.py"
_SETTINGS = {"branches": {BRANCH: {"on_push": ["*"]}}, "monthly_cpu_hours": 1}
_SEARCHED = ("LJ11", "LJ13")
_OBSERVERS = "@you\n"
_ENERGY = (
    "PYTHONPATH={source} {python} -Bc \"import search, sys; print('energy'); "
    'print(search.energy_and_gradient(search.read_xyz(sys.argv[1]))[0])" {test}/minima/{target}.xyz'
)


@dataclass(frozen=True)
class Edit:
    """A commit that changes the code under test."""

    message: str
    old: str
    new: str


PUSHES = [
    [Edit("Say what a hop is", "HOPS = 15", "HOPS = 15  # each a random move and a minimisation")],
    [Edit("Count the atoms by shape", "len(reference), rng", "reference.shapes[0], rng")],
    [Edit("Mend a typo that broke every search", ".shapes[0]", ".shape[0]")],
    [Edit("Give the temperature's unit", "TEMPERATURE = 0.8", "TEMPERATURE = 0.8  # in depths")],
    [
        Edit("Reword the help", "XYZ file of the global minimum", "the global minimum, as XYZ"),
        Edit("Take smaller steps\n\nThe search ends sooner this way.", "STEP = 0.45", "STEP = 0.1"),
        Edit("Write distances to five places", "reference):.4f}", "reference):.5f}"),
    ],
    [Edit("Describe --seed", "required=True", 'required=True, help="of the random start"')],
    [Edit("Explain the first guess", "/ 100  # a bond's", "/ 100  # since a bond's")],
    [Edit("Name the method in full", "by BFGS with", "by the BFGS method with")],
]
"""The smaller steps are a real regression, between two commits that are harmless."""


class Project:
    def __init__(self, folder: Path):
        self.folder = folder
        if not shutil.which("git"):
            raise PlatformError("the demo needs git. Install it.")
        folder.mkdir()
        self.git("init")
        self.git("symbolic-ref", "HEAD", f"refs/heads/{BRANCH}")
        shutil.copyfile(EXAMPLE / _CODE, folder / _CODE)
        (folder / "benchwarden.yml").write_text(yaml.dump(_SETTINGS))
        example = yaml.safe_load((EXAMPLE / "test.yml").read_text())
        for target in _SEARCHED:
            self._add_test(f"search/{target}", *_search(example, target))
        self._add_test("energy/minima", *_energies(example))
        self._commit("Add the search and its tests")

    def git(self, *arguments: str) -> str:
        """Empty if it fails. The user's own settings, such as signing and hooks, do not apply."""
        who = ["-c", "user.name=benchwarden demo", "-c", "user.email=demo@example.org"]
        ran = subprocess.run(
            ["git", *who, *arguments],
            cwd=self.folder,
            env=environment(),
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
        return "" if ran.returncode else ran.stdout

    def push(self, edits: list[Edit]) -> None:
        for edit in edits:
            code = self.folder / _CODE
            code.write_text(code.read_text().replace(edit.old, edit.new))
            self._commit(edit.message)

    def _commit(self, message: str) -> None:
        self.git("add", "--all")
        if not self.git("commit", "--message", message):
            raise PlatformError(f"git made no commit in {self.folder}. Is the disk full?")

    def _add_test(self, name: str, definition: dict[str, object], cutoffs: list[str]) -> None:
        folder = self.folder / "scientific" / name
        shutil.copytree(EXAMPLE / "minima", folder / "minima")
        shutil.copyfile(EXAMPLE / "citation", folder / "citation")
        (folder / "test.yml").write_text(yaml.dump(definition, sort_keys=False))
        (folder / "cutoffs").write_text("\n".join([*cutoffs, ""]))
        (folder / "observers").write_text(_OBSERVERS)


def environment() -> dict[str, str]:
    """Without what would lead git or benchwarden to anything of the user's."""
    own = {k: v for k, v in os.environ.items() if not k.startswith(("GIT", "BENCHWARDEN_"))}
    return own | {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}


def _search(example: dict[str, Any], target: str) -> tuple[dict[str, object], list[str]]:
    """The example on one target, without the last metric and column, which span all targets."""
    definition = {key: example[key] for key in ("samples", "columns", "resources")}
    definition["targets"] = {target: example["targets"][target]}
    definition["command"] = example["command"].replace(f"{{test}}/{_CODE}", f"{{source}}/{_CODE}")
    definition["metrics"] = {k: v for k, v in example["metrics"].items() if "over" not in v}
    lines = [line.split() for line in (EXAMPLE / "cutoffs").read_text().splitlines()]
    return definition, [" ".join(line[:-1]) for line in lines if line[0] in ("target", target)]


def _energies(example: dict[str, Any]) -> tuple[dict[str, object], list[str]]:
    """The energy function on the published minima."""
    definition = {
        "targets": example["targets"],
        "deterministic": True,
        "samples": 1,
        "command": _ENERGY,
        "metrics": {"energy_error": example["metrics"]["energy_error"]},
    }
    return definition, ["target energy_error", "* 0.0001"]
