import csv
import sys

import numpy as np
import pytest

from benchwarden.definitions.loader import load_definition
from benchwarden.definitions.project import load_project
from benchwarden.pipeline.records.journal_state import Cell
from tests.support.examples import copy_example
from tests.support.simulation import Drawn, from_pool
from tests.support.tools import missing

pytestmark = pytest.mark.slow


@pytest.fixture
def vina(project, tmp_path_factory):
    if sys.version_info >= (3, 13):
        missing("Python 3.11 or 3.12, for which Vina has wheels")
    # One state folder for these tests, so that Vina is installed once.
    project.env["BENCHWARDEN_STATE"] = str(tmp_path_factory.getbasetemp() / "vina-state")
    return copy_example("vina", project.root / "scientific" / "vina")


def test_a_debug_run_docks_with_both_scoring_functions(project, vina):
    ran = project.run("--debug")

    assert ran.returncode == 0, ran.stdout
    result = project.result("vina")
    assert result["state"] == "measured"
    assert result["samples"] == {"planned": 8, "done": 8, "failed": 0}
    assert result["environment"]["packages"]["vina"] == "1.2.7"
    with (project.out / "vina" / "samples.csv").open(encoding="utf-8-sig") as file:
        poses = list(csv.DictReader(file))
    for variant in ("vina", "vinardo"):
        # Even a poor search finds a pose that binds.
        assert min(float(pose["score"]) for pose in poses if pose["variant"] == variant) < -4
    assert all(0 < float(pose["rmsd"]) < 30 for pose in poses)
    # The example has its own symmetries and RMSD, which the overlay knows nothing of.
    assert len(result["structures"]) == 4
    for each in result["structures"]:
        own = (pose for pose in poses if int(pose["seed"]) == each["seed"])
        best = min(own, key=lambda pose: float(pose["score"]))
        assert each["rmsd"] == pytest.approx(float(best["rmsd"]), abs=1e-3)


def test_an_empty_receptor_is_an_error_and_not_a_score_of_zero(project, vina):
    for pocket in vina.glob("complexes/*/pocket.pdbqt"):
        pocket.write_text("")

    ran = project.run("--debug", "--id", "empty")  # leaves the other test its usual id, and seeds

    assert ran.returncode == 3, ran.stdout
    result = project.result("vina")
    assert result["samples"]["done"] == 0
    assert "has no atom in the search box" in result["failed_samples"][0]["log"]


def with_a_rare_well(target, count, chance):
    """Healthy searches, of which one gets deeper than any in the pool, as real ones do."""
    columns, sample = from_pool("docking", "vinardo")(target, count, chance)
    columns["score"][columns["score"].argmin()] -= 0.06
    return columns, sample


@pytest.mark.parametrize(
    ("variant", "code", "red"),
    [
        ("vina", from_pool("docking", "vina"), 0),
        ("vinardo", from_pool("docking", "vinardo"), 0),
        ("vinardo", with_a_rare_well, 0),
        ("vina", from_pool("docking", "vina_hbond_sign"), 50),
    ],
)
def test_the_cutoffs_hold_on_searches_that_they_were_not_made_from(tmp_path, variant, code, red):
    test = load_definition(load_project(tmp_path), "vina", copy_example("vina", tmp_path / "vina"))
    limits, chance = test.limits(), np.random.default_rng(1)

    def misses():
        drawn = Drawn(test, code, chance)
        return {
            (target, name)
            for target in test.targets
            for name, metric in test.metrics.items()
            if (limit := limits.of(metric, variant, target, None))
            and not limit.bounds.met_by(
                metric.measure(drawn.units(Cell(variant, target), test.keys.samples))
            )
        }

    assert sum(bool(misses() & misses()) for _ in range(50)) == red
