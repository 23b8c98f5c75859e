"""Redock one ligand into its own receptor with AutoDock Vina: the code under test.

One call is one short search. It writes each pose's score and its RMSD from the crystal pose.
"""

import argparse
import csv
import json
import sys
from pathlib import Path

import numpy as np
from vina import Vina

# The weights that Vina 1.2.7 uses by default, in the order that `set_weights` takes them.
HYDROGEN_BOND = {"vina": -0.587439, "vinardo": -0.6}
STERIC_AND_HYDROPHOBIC = {
    "vina": [-0.035579, -0.005156, 0.840245, -0.035069],
    "vinardo": [-0.045, 0.8, -0.035],
}
MACROCYCLE_CLOSURE = 50
ROTATABLE_BONDS = 0.05846

MAX_EVALUATIONS = 100_000


def weights(scoring):
    hydrogen_bond = HYDROGEN_BOND[scoring]
    return [*STERIC_AND_HYDROPHOBIC[scoring], hydrogen_bond, MACROCYCLE_CLOSURE, ROTATABLE_BONDS]


def dock(folder, site, scoring, seed):
    """Return a (score, PDBQT text) pair for each pose, best first."""
    # One search on one core: benchwarden runs many samples side by side.
    docking = Vina(sf_name=scoring, cpu=1, seed=seed, verbosity=0)
    docking.set_weights(weights(scoring))
    docking.set_receptor(str(folder / "pocket.pdbqt"))
    docking.set_ligand_from_file(str(folder / "ligand.pdbqt"))
    docking.compute_vina_maps(center=site["center"], box_size=site["box"])
    docking.dock(exhaustiveness=1, max_evals=MAX_EVALUATIONS)
    scores = docking.energies()[:, 0]
    poses = [f"{model}ENDMDL\n" for model in docking.poses().split("ENDMDL\n")[:-1]]
    return list(zip(scores, poses, strict=True))


def heavy_atoms(pdbqt):
    """The coordinates of all atoms but hydrogens, from the fixed columns of PDBQT text."""
    coordinates = [
        [float(line[start : start + 8]) for start in (30, 38, 46)]
        for line in pdbqt.splitlines()
        if line.startswith(("ATOM", "HETATM")) and line.split()[-1] not in ("H", "HD")
    ]
    return np.array(coordinates).reshape(-1, 3)


def rmsd(pose, crystal, symmetry):
    """RMSD in place, without superposition, for the best of the equivalent atom orders."""
    return min(np.sqrt(((pose[order] - crystal) ** 2).sum(axis=1).mean()) for order in symmetry)


def require_receptor_in_box(pocket, site):
    """Vina docks into empty space without complaint, and scores every pose 0."""
    offsets = np.abs(heavy_atoms(pocket.read_text()) - site["center"])
    if not (offsets <= np.array(site["box"]) / 2).all(axis=1).any():
        sys.exit(f"{pocket} has no atom in the search box. Check it and the box in ref.json.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds pocket.pdbqt, ligand.pdbqt and ref.json")
    parser.add_argument("--scoring", choices=HYDROGEN_BOND, required=True)
    parser.add_argument("--seed", type=int, required=True)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--poses", type=Path, help="where to write the poses, as PDBQT")
    arguments = parser.parse_args()

    folder = arguments.folder
    site = json.loads((folder / "ref.json").read_text())
    crystal = heavy_atoms((folder / "ligand.pdbqt").read_text())
    require_receptor_in_box(folder / "pocket.pdbqt", site)
    poses = dock(folder, site, arguments.scoring, arguments.seed)
    with arguments.out.open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["score", "rmsd"])
        for score, pose in poses:
            distance = rmsd(heavy_atoms(pose), crystal, site["symmetry"])
            table.writerow([f"{score:.3f}", f"{distance:.3f}"])
    if arguments.poses:
        arguments.poses.write_text("".join(pose for _, pose in poses))


if __name__ == "__main__":
    main()
