"""Rigid motions, and the one that lays paired points closest to each other (Kabsch, 1976)."""

from typing import NamedTuple

import numpy as np

from benchwarden.structures.structure import Points


class Motion(NamedTuple):
    """A rotation of row vectors and then a shift. Leading axes hold several motions."""

    rotation: Points
    shift: Points

    def of(self, points: Points) -> Points:
        return points @ self.rotation + self.shift


def motion_onto(model: Points, reference: Points, align: bool = True) -> Motion:
    """The motion with the least RMSD, which never mirrors. Without `align`, nothing moves."""
    if not align:
        return Motion(np.eye(3), np.zeros((1, 3)))
    start, end = (each.mean(axis=-2, keepdims=True) for each in (model, reference))
    left, _, right = np.linalg.svd((model - start).mT @ (reference - end))
    left[..., -1] *= np.sign(np.linalg.det(left @ right))[..., None]
    rotation = left @ right
    return Motion(rotation, end - start @ rotation)


def mean_square(model: Points, reference: Points, align: bool = False) -> Points:
    """The square of the RMSD, for each set of points along the leading axes."""
    moved = motion_onto(model, reference).of(model) if align else model
    return np.asarray(np.square(moved - reference).sum(axis=-1).mean(axis=-1))
