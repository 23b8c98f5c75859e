import random
from statistics import fmean

import pytest
from pytest import approx

from tests.docs.recipes.cookbook import Recipe

PLACES = ["home/datasets/cells-2026-10", "scratch/cells/2026-10", "downloads/cells"]
"""Where each of the recipe's commands looks."""


def cells(place):
    """Each place holds other cells, so the accuracy tells which was read."""
    return {size: "tumour" if size > 47 else "healthy" for size in range(PLACES.index(place), 100)}


@pytest.fixture
def recipe(project, tmp_path):
    for place in PLACES:
        rows = [f"{size},{kind}" for size, kind in cells(place).items()]
        project.write(tmp_path / place / "cells.csv", "\n".join(["size,class", *rows]))
    project.env |= {"HOME": str(tmp_path / "home"), "SCRATCH": str(tmp_path / "scratch")}
    return Recipe(project, "Data outside git", "train.py")


def accuracy(seed, place):
    threshold = 50 + random.Random(seed).uniform(-5, 5)
    return fmean((size > threshold) == (kind == "tumour") for size, kind in cells(place).items())


@pytest.mark.parametrize("place", PLACES)
def test_accuracy_is_measured_on_the_programs_own_target_column(recipe, place):
    arguments = dict(zip(PLACES, recipe.commands, strict=True))[place]
    outcome = recipe.green("classifier", *arguments)

    seeds, rows = outcome.seeds(), outcome.rows()
    assert len(seeds) == 5
    assert len(rows) == 5 * len(cells(place))
    assert outcome.value("accuracy") == approx(fmean(accuracy(seed, place) for seed in seeds))
    assert outcome.result["definition"]["data"] == {"cells": "2026-10"}
    assert {row["target"] for row in rows} == {"default"}
    assert {row["out_target"] for row in rows} == {"healthy", "tumour"}
    assert all(int(row["out_seed"]) == int(row["seed"]) % 1000 for row in rows)


def test_a_worse_model_is_red(recipe):
    recipe.edit("train.py", "threshold = 50", "threshold = 80")
    assert recipe.red("classifier").missed() == {("accuracy", "default")}
