"""The examples on LAMMPS and ngspice. They take the programs from .tools/, and install nothing."""

import os
from pathlib import Path

import pytest

from tests.support.examples import BROKEN_INTEGRATOR, copy_example, plant_regression
from tests.support.tools import program

pytestmark = pytest.mark.slow


def example(project, name, command):
    project.env["PATH"] += os.pathsep + str(Path(program(command)).parent)
    folder = copy_example(name, project.root / "scientific" / name)
    keys = (folder / "test.yml").read_text().replace('"{test}/environment.yml"', "none")
    # The same seeds every time keep chance out of the outcome.
    (folder / "test.yml").write_text(keys.replace("{seed}", "{sample}"))
    return folder


def outcomes(project, name):
    return {(e["metric"], e["variant"]): e for e in project.result(name)["metrics"]}


@pytest.mark.parametrize(
    ("mistake", "missed"), [(None, []), ("tail", ["energy"]), (BROKEN_INTEGRATOR, ["drift"])]
)
def test_the_fluid_has_the_published_energy_and_keeps_it(project, mistake, missed):
    folder = example(project, "fluid", "lmp")
    if mistake:
        plant_regression("fluid", folder, None if mistake == "tail" else mistake)

    assert project.run().returncode == bool(missed)

    values = project.result("fluid")["metrics"]
    assert [each["metric"] for each in values if each["outcome"] == "missed"] == missed
    assert 30 < values[0]["effective_samples"] < 480


def test_the_circuit_converges_with_order_2_and_with_order_1_after_the_mistake(project):
    folder = example(project, "circuit", "ngspice")
    base = project.commit()
    assert project.run().returncode == 0
    assert outcomes(project, "circuit")["order", "trap"]["measured"] == pytest.approx(2, abs=0.03)

    plant_regression("circuit", folder)

    assert project.run("--base", base).returncode == 1
    assert outcomes(project, "circuit")["order", "trap"]["measured"] == pytest.approx(1, abs=0.08)
    page = (project.out / "circuit" / "index.html").read_text()
    assert "expected slope 2" in page
    assert "could not be drawn" not in page
