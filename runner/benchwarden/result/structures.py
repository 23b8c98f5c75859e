"""The part of a result that says how far the best-scoring structures are from their references."""

from typing import Literal

from benchwarden.result.base import Model


class BestStructure(Model):
    """The best-scoring structure of one target and variant, on one side. It decides nothing."""

    variant: str
    target: str
    side: Literal["base", "head"] = "head"
    among: int
    """The number of samples that it is the best of."""
    draw: int = 1
    sample: int
    seed: int
    score: float | None = None
    """Null if the test names no `score`."""
    path: str | None = None
    """The file's path in the result's folder; null if it is not there."""
    rmsd: float | None = None
    unit: str = ""
    """It is empty if the files do not say, as for a cluster in XYZ."""
    paired: int = 0
    """The number of residues or heavy atoms in the RMSD."""
    moved: int = 0
    """How many of those are marked as far from the reference."""
    problem: str | None = None
    """Why there is no RMSD."""
