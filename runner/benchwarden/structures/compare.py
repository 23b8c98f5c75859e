"""Lays a model over its reference, and measures how far apart they are."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, groupby

import numpy as np

from benchwarden.structures.overlay import Overlay, Skeleton, StructureKind
from benchwarden.structures.structure import AtomPairs, PolymerChain, Structure, StructureError
from benchwarden.structures.superposition import motion_onto

_MOST_ATOMS = 1000
_MOVED_RESIDUE, _MOVED_ATOM = 2.0, 1.0  # Å
_MOVED_IN_CLUSTER = 0.25  # of the atoms' spacing
_GAP = 1.3
"""A chain is broken where a step is this many times as long as its usual one."""


@dataclass(frozen=True)
class _Match:
    kind: StructureKind
    model: Skeleton
    reference: Skeleton
    pairing: AtomPairs
    threshold: float
    size: int
    residues: Sequence[tuple[str, str]] = ()
    """The chain and the number of each of the reference's points."""


def lay_over(model: Structure, reference: Structure, align: bool, state: int = 1) -> Overlay:
    """Each kind's libraries are loaded only for that kind."""
    if model.chains and reference.chains:
        match = _match_backbones(model.chains, reference.chains, align)
    else:
        _require_same_atoms(model, reference)
        is_molecule = model.is_molecule or reference.is_molecule
        match = (_match_molecules if is_molecule else _match_clusters)(model, reference, align)
    own, theirs = match.pairing
    points, goal = np.array(match.model.points), np.array(match.reference.points)[theirs]
    motion = motion_onto(points[own], goal, align)
    points = motion.of(points)
    distances = np.linalg.norm(points[own] - goal, axis=1)
    has_moved = distances > match.threshold
    matrix = np.vstack([np.hstack([motion.rotation.T, motion.shift.T]), [0, 0, 0, 1]])
    return Overlay(
        kind=match.kind,
        model=Skeleton(points=points.tolist(), bonds=match.model.bonds, labels=match.model.labels),
        reference=match.reference,
        partners=dict(zip(own.tolist(), theirs.tolist(), strict=True)),
        size=match.size,
        is_superposed=align,
        rmsd=float(np.sqrt(np.square(distances).mean())),
        unit=model.unit or reference.unit,
        moved=own[has_moved].tolist(),
        threshold=match.threshold,
        moved_residues=_stretches(match.residues, set(theirs[has_moved].tolist())),
        state=state,
        matrix=matrix.ravel().tolist(),
    )


def _require_same_atoms(model: Structure, reference: Structure) -> None:
    own, theirs = (
        " ".join(f"{name}{count}" for name, count in sorted(Counter(each.elements).items()))
        for each in (model, reference)
    )
    if own != theirs:
        raise StructureError(f"its heavy atoms are {own}, and the reference's are {theirs}")
    if len(model.elements) > _MOST_ATOMS:
        raise StructureError(f"it has no backbone, and over {_MOST_ATOMS:,} heavy atoms")


def _match_molecules(model: Structure, reference: Structure, align: bool) -> _Match:
    from benchwarden.structures.molecules import bonds_of, pair_molecules

    pairing = pair_molecules(model, reference, align)
    bonds, order = bonds_of(reference), pairing.model.tolist()
    own = _atoms(replace(model, bonds=[(order[a], order[b]) for a, b in bonds]), "C")
    theirs = _atoms(replace(reference, bonds=bonds), "C")
    return _Match("molecule", own, theirs, pairing, _MOVED_ATOM, len(order))


def _match_clusters(model: Structure, reference: Structure, align: bool) -> _Match:
    from benchwarden.structures.clusters import contacts_of, pair_clusters, spacing_of

    spacing, [(usual, _)] = spacing_of(reference), Counter(reference.elements).most_common(1)
    own, theirs = (
        _atoms(replace(each, bonds=contacts_of(each, spacing)), usual)
        for each in (model, reference)
    )
    threshold = float(f"{_MOVED_IN_CLUSTER * spacing:.1g}")
    pairing = pair_clusters(model, reference, align)
    return _Match("cluster", own, theirs, pairing, threshold, len(reference.points))


def _atoms(structure: Structure, unlabelled: str) -> Skeleton:
    labels = {at: name for at, name in enumerate(structure.elements) if name != unlabelled}
    bonds = list(structure.bonds or ())
    return Skeleton(points=structure.points.tolist(), bonds=bonds, labels=labels)


def _match_backbones(
    model: Sequence[PolymerChain], reference: Sequence[PolymerChain], align: bool
) -> _Match:
    """A crystal may hold further copies, so only the reference's paired chains are kept."""
    from benchwarden.structures.backbones import pair_chains

    pairs = sorted(pair_chains(model, reference, align).items(), key=lambda each: each[0][1])
    paired = [reference[b] for (_, b), _ in pairs]
    starts, theirs = ([0, *accumulate(len(e.letters) for e in side)] for side in (model, paired))
    pairing = AtomPairs(
        np.concatenate([starts[a] + each.model for (a, _), each in pairs]),
        np.concatenate([theirs[at] + each.reference for at, (_, each) in enumerate(pairs)]),
    )
    residues = [
        (chain.name if len(reference) > 1 else "", f"{number}{code}")
        for chain in paired
        for number, code in chain.numbers
    ]
    size = sum(len(each.letters) for each in reference)
    return _Match(
        "backbone", _trace(model), _trace(paired), pairing, _MOVED_RESIDUE, size, residues
    )


def _trace(chains: Sequence[PolymerChain]) -> Skeleton:
    bonds, labels, start = [], {}, 0
    for chain in chains:
        steps = np.linalg.norm(np.diff(chain.points, axis=0), axis=1)
        joined = start + np.flatnonzero(steps < _GAP * np.median(steps))
        bonds += [(at, at + 1) for at in joined.tolist()]
        if len(chains) == 1:
            labels = {at: "".join(map(str, chain.numbers[at])) for at in (0, len(steps))}
        elif chain.name:
            labels[start] = chain.name
        start += len(chain.points)
    points = np.concatenate([chain.points for chain in chains])
    return Skeleton(points=points.tolist(), bonds=bonds, labels=labels)


def _stretches(residues: Sequence[tuple[str, str]], moved: set[int]) -> list[str]:
    found = []
    runs = groupby(range(len(residues)), lambda at: (residues[at][0], at in moved))
    for (chain, has_moved), run in runs:
        first, *rest = (residues[at][1] for at in run)
        if has_moved:
            found.append((len(rest), f"{chain} {first}{f'–{rest[-1]}' if rest else ''}".strip()))
    return [text for _, text in sorted(found, key=lambda each: -each[0])]
