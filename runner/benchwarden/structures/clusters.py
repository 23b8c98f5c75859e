"""Pairs two clusters' atoms, of which those of one element can stand for each other.

No quick method is sure to find the best rotation and order together. So this refines many starts,
among which is the right one whenever the two clusters have the same shape.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from benchwarden.structures.structure import AtomPairs, Bond, Indices, Points, Structure
from benchwarden.structures.superposition import mean_square, motion_onto

_ANCHORS = 6
_MOST_STARTS, _FEWEST_STARTS = 100, 10
_MOST_ROUNDS = 20
_SAME_SHAPE = 1e-3
"""The search ends at an RMSD under this share of the atoms' spacing."""


def spacing_of(cluster: Structure) -> float:
    """The usual distance from an atom to its nearest neighbour."""
    if len(cluster.points) == 1:
        return 1.0
    return float(np.median(np.sort(cdist(cluster.points, cluster.points))[:, 1]))


def contacts_of(cluster: Structure, spacing: float) -> Sequence[Bond]:
    is_near = np.triu(cdist(cluster.points, cluster.points) < 1.25 * spacing, 1)
    return [(a, b) for a, b in np.argwhere(is_near).tolist()]


def pair_clusters(model: Structure, reference: Structure, align: bool) -> AtomPairs:
    is_alike = np.array(reference.elements)[:, None] == np.array(model.elements)
    penalty = np.where(is_alike, 0, np.inf)

    def nearest_order(points: Points) -> Indices:
        costs = cdist(reference.points, points, "sqeuclidean") + penalty
        return np.asarray(linear_sum_assignment(costs)[1])

    best, least = nearest_order(model.points), np.inf
    enough, seen = (_SAME_SHAPE * spacing_of(reference)) ** 2, set()
    for points in _starts(model.points, reference.points) if align else ():
        for _ in range(_MOST_ROUNDS):
            if (order := nearest_order(points)).tobytes() in seen:
                break
            seen.add(order.tobytes())
            points = motion_onto(model.points[order], reference.points).of(model.points)
            if (square := float(mean_square(points[order], reference.points))) < least:
                best, least = order, square
        if least <= enough:
            break
    return AtomPairs(best, np.arange(len(best)))


def _starts(model: Points, reference: Points) -> Iterator[Points]:
    """The model, laid so that two atoms and the centre meet a like triangle of the reference."""
    radii = [np.linalg.norm(each - each.mean(axis=0), axis=1) for each in (model, reference)]
    distances, arms = cdist(model, model), reference - reference.mean(axis=0)
    count = int(np.clip(100_000 / len(model) ** 2, _FEWEST_STARTS, _MOST_STARTS))
    outermost = np.argsort(-radii[1], kind="stable")
    for a in outermost[:: -(-len(outermost) // _ANCHORS)]:
        b = np.linalg.norm(np.cross(arms[a], arms), axis=1).argmax()
        misfit = np.square(distances - np.linalg.norm(arms[a] - arms[b]))
        misfit += np.square(radii[0] - radii[1][a])[:, None] + np.square(radii[0] - radii[1][b])
        goal = np.array([reference[a], reference[b], reference.mean(axis=0)])
        for at in np.argsort(misfit, axis=None, kind="stable")[:count]:
            i, j = divmod(at, len(model))
            yield motion_onto(np.array([model[i], model[j], model.mean(axis=0)]), goal).of(model)
