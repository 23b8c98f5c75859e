import math
import random
from statistics import fmean

import pytest
from pytest import approx

from tests.docs.recipes.cookbook import Recipe

GPUS = {"CUDA_VISIBLE_DEVICES": "GPU-a,GPU-b"}
ERRORS = {
    "tyk2": {"tyk2-1to2": 0.2, "tyk2-1to3": -0.3, "tyk2-2to4": -1.6},
    "thrombin": {"thrombin-1to2": 0.2, "thrombin-1to3": 0.4, "thrombin-3to4": -0.1},
}
"""The program's converged values less the page's experimental ones."""


@pytest.fixture
def recipe(project):
    return Recipe(project, "Free energies on GPUs", "fep.py")


def rmse(outcome, protein):
    errors = [
        error + fmean(random.Random(seed).uniform(-0.1, 0.1) for seed in outcome.seeds(target=pair))
        for pair, error in ERRORS[protein].items()
    ]
    return math.sqrt(fmean(error**2 for error in errors))


def test_each_protein_has_its_rmse_and_no_two_samples_share_a_gpu(recipe):
    outcome = recipe.green("fep", "-j", "6", env=GPUS)

    for protein in ERRORS:
        assert outcome.value("rmse", protein) == approx(rmse(outcome, protein))
    assert outcome.result["samples"] == {"planned": 18, "done": 18, "failed": 0}
    assert {row["gpu"] for row in outcome.rows()} == {"GPU-a", "GPU-b"}


def test_a_wrong_sign_is_red_for_its_protein(recipe):
    recipe.edit("fep.py", '"thrombin-1to3": -0.7', '"thrombin-1to3": 0.7')
    assert recipe.red("fep", env=GPUS).missed() == {("rmse", "thrombin")}


def test_crashing_on_the_hardest_pair_does_not_improve_the_score(recipe):
    recipe.edit("fep.py", '"tyk2-2to4": 0.3,', "")
    outcome = recipe.red("fep", env=GPUS)

    assert outcome.result["samples"]["failed"] == 3
    assert outcome.value("rmse", "tyk2") is None
    assert ("rmse", "tyk2") in outcome.missed()
    assert "tyk2-2to4" in outcome.result["reason"]
    assert outcome.value("rmse", "thrombin") == approx(rmse(outcome, "thrombin"))
