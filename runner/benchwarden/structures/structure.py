"""A structure as it was read, and a pairing of two structures' atoms."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Points = NDArray[np.float64]
Indices = NDArray[np.intp]
Bond = tuple[int, int]


class StructureError(Exception):
    """A structure cannot be read or matched. The message is a clause that says why."""


class PolymerChain(NamedTuple):
    """One point for each residue: the Cα of an amino acid, or the C4′ of a nucleotide."""

    name: str
    letters: str
    numbers: Sequence[tuple[int, str]]
    """Each residue's number and insertion code."""
    points: Points


@dataclass(frozen=True)
class Structure:
    elements: Sequence[str]
    points: Points
    """Those of the heavy atoms, or of the hydrogens if it has no others."""
    bonds: Sequence[Bond] | None = None
    """None if the file has none, so that distances must tell."""
    chains: Sequence[PolymerChain] = ()
    is_molecule: bool = True
    """Whether its bonds last. In a cluster, any two atoms of an element may trade places."""
    unit: str = "Å"


class AtomPairs(NamedTuple):
    """The atom `model[i]` of the model is the atom `reference[i]` of the reference."""

    model: Indices
    reference: Indices
