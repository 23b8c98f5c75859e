"""Pairs two molecules' atoms by their bonds, in the order with the least RMSD.

A flipped ring or a turned carboxylate is the same pose, and programs list atoms in any order.
Bond orders are ignored, since PDB, PDBQT and XYZ files have none.
"""

from collections.abc import Sequence

import gemmi
import numpy as np
from rdkit import Chem

from benchwarden.structures.structure import AtomPairs, Bond, Structure, StructureError
from benchwarden.structures.superposition import mean_square

_MOST_ORDERS = 50_000
_AT_ONCE = 1000
_SLACK = 0.4
"""By how many Å a bond may exceed the sum of the covalent radii."""


def bonds_of(molecule: Structure) -> Sequence[Bond]:
    if molecule.bonds is not None:
        return molecule.bonds
    radii = np.array([gemmi.Element(each).covalent_r for each in molecule.elements])
    distances = np.linalg.norm(molecule.points[:, None] - molecule.points, axis=-1)
    is_bond = np.triu(distances < radii[:, None] + radii + _SLACK, 1)
    return [(a, b) for a, b in np.argwhere(is_bond).tolist()]


def pair_molecules(model: Structure, reference: Structure, align: bool) -> AtomPairs:
    """The model may have further bonds, since a clash in a poor pose looks like one."""
    found = _graph(model).GetSubstructMatches(
        _graph(reference), uniquify=False, maxMatches=_MOST_ORDERS
    )
    if not found:
        raise StructureError("its atoms are bonded otherwise than the reference's")
    if len(found) == _MOST_ORDERS:
        raise StructureError(f"symmetry gives its atoms over {_MOST_ORDERS:,} equivalent orders")
    orders = np.array(found)
    pieces = (orders[at : at + _AT_ONCE] for at in range(0, len(orders), _AT_ONCE))
    squares = [mean_square(model.points[each], reference.points, align) for each in pieces]
    return AtomPairs(orders[np.concatenate(squares).argmin()], np.arange(len(reference.points)))


def _graph(molecule: Structure) -> Chem.RWMol:
    graph = Chem.RWMol()
    for element in molecule.elements:
        graph.AddAtom(Chem.Atom(gemmi.Element(element).atomic_number))
    for a, b in bonds_of(molecule):
        graph.AddBond(a, b, Chem.BondType.SINGLE)
    return graph
