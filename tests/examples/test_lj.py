import runpy
from itertools import combinations
from math import dist

import numpy as np
import pytest
import yaml
from scipy.optimize import approx_fprime
from scipy.spatial.transform import Rotation

from tests.support.examples import EXAMPLES

LJ = EXAMPLES / "lj"
PUBLISHED = {"LJ11": -32.765970, "LJ13": -44.326801, "LJ19": -72.659782}

search = runpy.run_path(str(LJ / "search.py"))


def minimum(target):
    return search["read_xyz"](LJ / "minima" / f"{target}.xyz")


def energy(atoms):
    return sum(4 * (dist(a, b) ** -12 - dist(a, b) ** -6) for a, b in combinations(atoms, 2))


def test_the_targets_carry_the_published_energies():
    targets = yaml.safe_load((LJ / "test.yml").read_text())["targets"]

    assert {name: given["published"] for name, given in targets.items()} == PUBLISHED


@pytest.mark.parametrize("target", PUBLISHED)
def test_the_reference_structure_has_the_published_energy(target):
    assert energy(minimum(target)) == pytest.approx(PUBLISHED[target], abs=5e-7)


@pytest.mark.parametrize("target", PUBLISHED)
def test_the_search_finds_the_published_minimum(target):
    reference, rng = minimum(target), np.random.default_rng(1)
    # Rounding differs between machines and sends a search elsewhere, so allow it many starts.
    visited = (each for _ in range(50) for each in search["basin_hopping"](len(reference), rng))

    atoms, found = next(each for each in visited if each[1] < PUBLISHED[target] + 0.001)

    assert found == pytest.approx(PUBLISHED[target], abs=1e-6)
    assert search["distance"](atoms, reference) < 1e-4


def test_the_gradient_is_the_slope_of_the_energy():
    atoms = minimum("LJ11") + np.random.default_rng(1).uniform(-0.1, 0.1, (11, 3))

    _, gradient = search["energy_and_gradient"](atoms)

    slope = approx_fprime(atoms.ravel(), lambda flat: energy(flat.reshape(-1, 3)))
    assert gradient.ravel() == pytest.approx(slope, abs=1e-3)


def test_the_distance_sees_shape_but_not_placement_or_order():
    atoms = minimum("LJ19")
    moved = Rotation.from_rotvec([0.3, 1.1, -0.7]).apply(atoms[::-1]) + 5

    assert search["distance"](moved, atoms) < 1e-9
    assert search["distance"](atoms * [1, 1, 1.2], atoms) > 0.05
