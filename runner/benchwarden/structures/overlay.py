"""A model as it lies over its reference: all that a drawing or a viewer's script needs."""

from typing import Literal

from benchwarden.result.base import Model

StructureKind = Literal["backbone", "molecule", "cluster"]


class Skeleton(Model):
    points: list[tuple[float, float, float]]
    bonds: list[tuple[int, int]]
    """In a backbone, they join each residue to the next, except at a gap."""
    labels: dict[int, str]
    """The elements of some atoms; in a backbone, the chains' names or its ends' numbers."""


class Overlay(Model):
    kind: StructureKind
    model: Skeleton
    """In the reference's frame."""
    reference: Skeleton
    partners: dict[int, int]
    """The reference's point for each of the model's that has one."""
    size: int
    """The reference's number of points, with those of chains that the model lacks."""
    is_superposed: bool
    rmsd: float
    unit: str
    moved: list[int]
    """The model's points that are farther than `threshold` from their partners."""
    threshold: float
    moved_residues: list[str]
    """A backbone's moved stretches, the longest first, by the reference's numbers: `A 45–52`."""
    state: int
    """Which of the file's models it is, from 1."""
    matrix: list[float]
    """The 4 × 4 matrix that brings the file's coordinates into the reference's frame, by rows."""
