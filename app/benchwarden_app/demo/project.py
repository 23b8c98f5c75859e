"""The demo's project: the Lennard-Jones example, its pushes and its pull requests."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from benchwarden.cli.commands.demo import EXAMPLE
from benchwarden.definitions.loader import load_definition
from benchwarden.definitions.project import load_project
from benchwarden.execution.demo_repository import BRANCH, ThrowawayRepository
from benchwarden.result.model import DEFAULT_VARIANT

_CODE = "search.py"
PLATFORM = "laptop"
"""The platform that runs here. The other has no runner, so its jobs wait."""
_ELSEWHERE = "cluster"
_SETTINGS = {
    "branches": {BRANCH: {"on_push": ["*"]}},
    "labels": {"all tests": ["*"], "energy": ["energy/*"], "large": ["large/*"]},
    "platforms": {name: {"runs_on": ["self-hosted", name]} for name in (PLATFORM, _ELSEWHERE)},
    "monthly_cpu_hours": 1,
}
_SEARCHED = ("LJ11", "LJ13")
_OBSERVERS = "@you\n"
_ENERGY = (
    "PYTHONPATH={source} {python} -Bc \"import search, sys; print('energy'); "
    'print(search.energy_and_gradient(search.read_xyz(sys.argv[1]))[0])" {test}/minima/{target}.xyz'
)


@dataclass(frozen=True)
class Patch:
    """A commit that changes the code under test."""

    message: str
    old: str
    new: str


PUSHES = [
    [Patch("Say what a hop is", "HOPS = 15", "HOPS = 15  # each a random move and a minimisation")],
    [Patch("Count the atoms by shape", "len(reference), rng", "reference.shapes[0], rng")],
    [Patch("Fix a typo that broke every search", ".shapes[0]", ".shape[0]")],
    [Patch("Give the temperature's unit", "TEMPERATURE = 0.8", "TEMPERATURE = 0.8  # in depths")],
    [
        Patch("Reword the help", "XYZ file of the global minimum", "the global minimum, as XYZ"),
        Patch(
            "Take smaller steps\n\nThe search ends sooner this way.", "STEP = 0.45", "STEP = 0.1"
        ),
        Patch("Write distances to five places", "reference):.4f}", "reference):.5f}"),
    ],
    [Patch("Describe --seed", "required=True", 'required=True, help="of the random start"')],
    [Patch("Explain the first guess", "/ 100  # a bond's", "/ 100  # since a bond's")],
    [Patch("Name the method in full", "by BFGS with", "by the BFGS method with")],
]
"""The commit that takes smaller steps is a real regression, between two harmless commits."""


@dataclass(frozen=True)
class PullPlan:
    """A pull request with one commit."""

    author: str
    patch: Patch
    label: str | None = None
    from_fork: bool = False
    adds_large_test: bool = False
    """Whether it adds a test for the platform that has no runner."""
    comment: str | None = None


_HOPS = "HOPS = 15"
PULLS = [
    PullPlan("ada", Patch("Hop more on large clusters", _HOPS, "HOPS = 60"), "large", False, True),
    PullPlan("ben", Patch("Try twice the hops", _HOPS, "HOPS = 30"), "large", False, True),
    PullPlan("eve", Patch("Search while hotter", "TURE = 0.8", "TURE = 1.0"), "energy", True),
    PullPlan("ben", Patch("Take larger steps", "STEP = 0.45", "STEP = 0.5"), "large"),
    PullPlan("ada", Patch("Say what a step is", "STEP = 0.45", "STEP = 0.45  # at most")),
    PullPlan("ada", Patch("Hop a little more", _HOPS, "HOPS = 16"), "energy"),
    PullPlan("ben", Patch("Weaken the attraction", "(r6 - 1))", "(r6 - 0.99))"), "energy"),
    PullPlan("ben", Patch("Rename the reader", "def read_xyz", "def read_atoms"), "energy"),
    PullPlan(
        "ada", Patch("Hop less", _HOPS, "HOPS = 10"), "all tests", comment="/benchwarden cancel"
    ),
]
"""They come to wait for a runner, a slot, approval, a correction, a label, nothing, an acceptance,
a fix and a re-run."""


class DemoProject(ThrowawayRepository):
    def __init__(self, folder: Path):
        super().__init__(folder)
        shutil.copyfile(EXAMPLE / _CODE, folder / _CODE)
        (folder / "benchwarden.yml").write_text(yaml.dump(_SETTINGS))
        example = yaml.safe_load((EXAMPLE / "test.yml").read_text())
        for target in _SEARCHED:
            self._add_test(f"search/{target}", *_search(example, target))
        self._add_test("energy/minima", *_energies(example))
        self.commit("Add the search and its tests")

    def push(self, edits: list[Patch]) -> None:
        for edit in edits:
            code = self.folder / _CODE
            code.write_text(code.read_text().replace(edit.old, edit.new))
            self.commit(edit.message)

    def propose(self, plan: PullPlan) -> str:
        """Make a pull request's commit, and return its hash."""
        self.git("checkout", "--detach")
        if plan.adds_large_test:
            example = yaml.safe_load((EXAMPLE / "test.yml").read_text())
            self._add_test("large/LJ19", *_search(example, "LJ19"), _ELSEWHERE)
        self.push([plan.patch])
        head = self.git("rev-parse", "HEAD").strip()
        self.git("checkout", BRANCH)
        return head

    def _add_test(
        self, name: str, definition: dict[str, object], cutoffs: list[str], where: str = PLATFORM
    ) -> None:
        definition = definition | {"platforms": [where]}
        folder = self.folder / "scientific" / name
        shutil.copytree(EXAMPLE / "minima", folder / "minima")
        shutil.copyfile(EXAMPLE / "citation", folder / "citation")
        (folder / "test.yml").write_text(yaml.dump(definition, sort_keys=False))
        (folder / "cutoffs").write_text("\n".join([*cutoffs, ""]))
        (folder / "observers").write_text(_OBSERVERS)


def _search(example: dict[str, Any], target: str) -> tuple[dict[str, object], list[str]]:
    """The example on one target, without the metrics that span all targets."""
    definition = {key: example[key] for key in ("samples", "columns", "resources")}
    definition["targets"] = {target: example["targets"][target]}
    definition["command"] = example["command"].replace(f"{{test}}/{_CODE}", f"{{source}}/{_CODE}")
    definition["metrics"] = metrics = {
        k: v for k, v in example["metrics"].items() if "over" not in v
    }
    test = load_definition(load_project(EXAMPLE), EXAMPLE.name, EXAMPLE)
    limits = (test.limits().of(test.metrics[n], DEFAULT_VARIANT, target, None) for n in metrics)
    cutoffs = (repr(limit.bounds.nearest(None)) if limit else "-" for limit in limits)
    return definition, [" ".join(["target", *metrics]), " ".join([target, *cutoffs])]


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
