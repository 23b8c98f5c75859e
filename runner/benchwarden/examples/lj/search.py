"""Basin-hopping for Lennard-Jones clusters, in reduced units: the code under test.

One call is one search from a random start. It writes a row for each local minimum it visits.
"""

import argparse
import csv
import sys
from pathlib import Path

import numpy as np

HOPS = 15
STEP = 0.45  # the most that one hop moves a coordinate
TEMPERATURE = 0.8


def energy_and_gradient(atoms):
    separations = atoms[:, None] - atoms[None]
    r2 = np.einsum("ijk,ijk->ij", separations, separations)
    np.fill_diagonal(r2, np.inf)
    r6 = 1 / (r2 * r2 * r2)
    energy = 2 * np.sum(r6 * (r6 - 1))  # 4, halved because each pair appears twice
    gradient = np.einsum("ij,ijk->ik", 24 * r6 * (1 - 2 * r6) / r2, separations)
    return energy, gradient


def minimise(atoms, tolerance=1e-4, max_move=0.3, max_iterations=500):
    """The nearby local minimum and its energy, by BFGS with a backtracking line search."""
    energy, gradient = energy_and_gradient(atoms)
    inverse_hessian = np.eye(atoms.size) / 100  # a bond's curvature is of the order of 100
    for _ in range(max_iterations):
        if np.abs(gradient).max() < tolerance:
            break
        move = -(inverse_hessian @ gradient.ravel()).reshape(atoms.shape)
        # Overlapping atoms repel so strongly that a full move would blow the cluster apart.
        move *= min(1, max_move / np.abs(move).max())
        for _ in range(20):
            new_energy, new_gradient = energy_and_gradient(atoms + move)
            if new_energy <= energy + 1e-4 * np.vdot(gradient, move):
                break
            move /= 2
        else:
            break  # no way down is left at this precision
        inverse_hessian = bfgs_update(inverse_hessian, move, new_gradient - gradient)
        atoms, energy, gradient = atoms + move, new_energy, new_gradient
    return atoms, energy


def bfgs_update(inverse_hessian, move, gradient_change):
    s, y = move.ravel(), gradient_change.ravel()
    curvature = s @ y
    if curvature <= 0:  # updating here would point later moves uphill
        return inverse_hessian
    hy = inverse_hessian @ y
    half = np.outer(s, ((1 + y @ hy / curvature) * s / 2 - hy) / curvature)
    return inverse_hessian + half + half.T


def random_cluster(size, rng):
    """Atoms spread evenly through a ball of about the finished cluster's volume."""
    directions = rng.normal(size=(size, 3))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    return directions * 0.65 * np.cbrt(size * rng.random((size, 1)))


def basin_hopping(size, rng):
    """Yield each local minimum that the search visits, with its energy."""
    atoms, energy = minimise(random_cluster(size, rng))
    yield atoms, energy
    for _ in range(HOPS):
        trial, trial_energy = minimise(atoms + rng.uniform(-STEP, STEP, atoms.shape))
        yield trial, trial_energy
        if trial_energy - energy < TEMPERATURE * rng.exponential():  # the Metropolis rule
            atoms, energy = trial, trial_energy


def distance(atoms, reference):
    """RMS difference of sorted pair distances: blind to position, rotation and atom order."""
    return np.sqrt(np.mean((pair_distances(atoms) - pair_distances(reference)) ** 2))


def pair_distances(atoms):
    i, j = np.triu_indices(len(atoms), k=1)
    return np.sort(np.linalg.norm(atoms[i] - atoms[j], axis=1))


def read_xyz(file):
    return np.loadtxt(file, skiprows=2, usecols=(1, 2, 3))


def as_xyz(atoms, energy):
    lines = [f"Ar {x:12.8f} {y:12.8f} {z:12.8f}\n" for x, y, z in atoms]
    return f"{len(atoms)}\nenergy {energy:.6f}\n{''.join(lines)}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reference", type=Path, help="XYZ file of the global minimum")
    parser.add_argument("--seed", type=int, required=True)
    parser.add_argument("--xyz", type=Path, help="where to write the minima, a frame for each")
    arguments = parser.parse_args()

    reference = read_xyz(arguments.reference)
    rng = np.random.default_rng(arguments.seed)
    table = csv.writer(sys.stdout, lineterminator="\n")
    table.writerow(["hop", "energy", "distance"])
    # The search learns only the number of atoms from the reference.
    visited = list(basin_hopping(len(reference), rng))
    for hop, (atoms, energy) in enumerate(visited):
        table.writerow([hop, f"{energy:.6f}", f"{distance(atoms, reference):.4f}"])
    if arguments.xyz:
        arguments.xyz.write_text("".join(as_xyz(*each) for each in visited))


if __name__ == "__main__":
    main()
