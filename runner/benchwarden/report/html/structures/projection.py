"""One view of an overlay, as the strokes and discs that are painted from the back to the front."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np

from benchwarden.structures.overlay import Overlay, Skeleton
from benchwarden.structures.structure import Points

Role = Literal["reference", "model", "moved"]

UNITS = 4
"""Coordinates are whole numbers, of which this many make a pixel."""

_LAYERS = 10
_MOST_RESIDUES = 1200
"""A longer backbone is drawn through every second or third residue."""
_MOST_TIES = 4
_QUARTER_TURN = np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]])
_TURNS_TRIED, _MOST_TURNED = 60, 150


class Disc(NamedTuple):
    x: int
    y: int
    label: str


class Layer(NamedTuple):
    """The strokes or the discs that have one colour and about one depth."""

    role: Role
    nearness: float
    """From 0 at the back to 1 in front."""
    path: str
    discs: list[Disc]


class Projection(NamedTuple):
    layers: list[Layer]
    ties: str
    """The path that joins moved atoms to their places in the reference,."""
    labels: list[Disc]


def seen_from_two_sides(overlay: Overlay) -> list[tuple[Points, Points]]:
    """The reference's points and the model's, across its two longest axes, and then from above."""
    reference, model = np.array(overlay.reference.points), np.array(overlay.model.points)
    centre = reference.mean(axis=0)
    axes = np.linalg.eigh((reference - centre).T @ (reference - centre))[1][:, ::-1]
    if overlay.kind == "cluster":
        axes = axes @ _clearest_turn((reference[:_MOST_TURNED] - centre) @ axes)
    axes[:, 2] *= np.sign(np.linalg.det(axes))  # a mirror image would have left-handed helices
    return [((reference - centre) @ e, (model - centre) @ e) for e in (axes, axes @ _QUARTER_TURN)]


def _clearest_turn(points: Points) -> Points:
    """Along an axis of symmetry, a cluster's atoms would hide each other."""
    noise = np.random.default_rng(1).normal(scale=0.3, size=(_TURNS_TRIED, 3, 3))
    left, _, right = np.linalg.svd(np.eye(3) + noise)
    first, second = np.triu_indices(len(points), 1)
    gaps = np.square((points[first] - points[second]) @ left @ right)
    crowding = (1 / (gaps[..., :1] + gaps[..., 1:] + 1e-9)).sum(axis=(1, 2))
    return np.asarray((left @ right)[crowding.argmin()])


def has_ties(overlay: Overlay) -> bool:
    """Nothing else tells where a cluster's atom belongs, but many lines would hide it."""
    return overlay.kind == "cluster" and 0 < len(overlay.moved) <= _MOST_TIES


def project(overlay: Overlay, reference: Points, model: Points) -> Projection:
    """The points are in pixels, with y upwards and z towards the reader."""
    reference, model = (each * [UNITS, -UNITS, 1] for each in (reference, model))
    moved = set(overlay.moved)
    of_model: list[Role] = ["moved" if at in moved else "model" for at in range(len(model))]
    of_reference: list[Role] = ["reference"] * len(reference)
    is_backbone = overlay.kind == "backbone"
    # The letter of an atom that lies under the model's would only show in part.
    kept = {overlay.partners[at] for at in overlay.moved}
    letters = {at: name * (at in kept) for at, name in overlay.reference.labels.items()}
    under = overlay.reference.model_copy(update={"labels": letters})
    layers = [
        *_layers(under, reference, of_reference, overlay),
        *_layers(overlay.model, model, of_model, overlay),
    ]
    tied = overlay.moved if has_ties(overlay) else ()
    ties = "".join(_stroke("L", model[at], reference[overlay.partners[at]]) for at in tied)
    labels = overlay.model.labels.items() if is_backbone else ()
    return Projection(layers, ties, [_disc(model[at], label) for at, label in labels])


def _layers(
    skeleton: Skeleton, points: Points, roles: Sequence[Role], overlay: Overlay
) -> list[Layer]:
    depths = points[:, 2] - points[:, 2].min()
    # A flat ring must not look as deep as a protein.
    whole = max(depths.max(), np.ptp(points[:, :2]) / UNITS / 2, 1e-9)
    places = (_LAYERS * (1 - (depths.max() - depths) / whole)).round().astype(int).tolist()
    paths: dict[tuple[int, Role], list[str]] = defaultdict(list)
    discs: dict[tuple[int, Role], list[Disc]] = defaultdict(list)
    pieces = _curves if overlay.kind == "backbone" else _half_bonds
    for at, piece in pieces(points, skeleton.bonds):
        paths[places[at], roles[at]].append(piece)
    bonded = {at for bond in skeleton.bonds for at in bond}
    for at, point in enumerate(points) if overlay.kind != "backbone" else ():
        if overlay.kind == "cluster" or at in skeleton.labels or at not in bonded:
            discs[places[at], roles[at]].append(_disc(point, skeleton.labels.get(at, "")))
    layers = [Layer(role, at / _LAYERS, "".join(each), []) for (at, role), each in paths.items()]
    layers += [Layer(role, at / _LAYERS, "", each) for (at, role), each in discs.items()]
    # No bond of a molecule may cross out a letter, and no strand may hide a loop that moved.
    if overlay.kind == "backbone":
        return sorted(layers, key=lambda each: (each.role == "moved", each.nearness))
    return sorted(layers, key=lambda e: (overlay.kind == "molecule" and not e.path, e.nearness))


def _half_bonds(points: Points, bonds: Iterable[tuple[int, int]]) -> Iterator[tuple[int, str]]:
    for a, b in bonds:
        middle = (points[a] + points[b]) / 2
        yield from ((at, _stroke("L", points[at], middle)) for at in (a, b))


def _curves(points: Points, bonds: Iterable[tuple[int, int]]) -> Iterator[tuple[int, str]]:
    """Each residue's piece of a smooth curve, which ends halfway to its neighbours."""
    step, joined = -(-len(points) // _MOST_RESIDUES), {a for a, _ in bonds}
    for at in range(0, len(points), step):
        before = at - step if joined.issuperset(range(at - step, at)) else at
        after = at + step if joined.issuperset(range(at, at + step)) else at
        start, end = (points[at] + points[before]) / 2, (points[at] + points[after]) / 2
        yield at, _stroke("Q", start, points[at], end)


def _stroke(kind: str, start: Points, *rest: Points) -> str:
    following = " ".join(f"{x:.0f} {y:.0f}" for x, y, _ in rest)
    return f"M{start[0]:.0f} {start[1]:.0f}{kind}{following}"


def _disc(point: Points, label: str) -> Disc:
    return Disc(round(point[0]), round(point[1]), label)
