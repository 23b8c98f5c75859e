"""Pairs two polymers' chains and residues by sequence, since programs rename and renumber them."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cache

import gemmi
import numpy as np
from scipy.optimize import linear_sum_assignment

from benchwarden.structures.structure import AtomPairs, Points, PolymerChain, StructureError
from benchwarden.structures.superposition import Motion, mean_square, motion_onto

ChainPairs = dict[tuple[int, int], AtomPairs]
"""The paired residues, by the places of a chain of the model and one of the reference."""
Residues = list[tuple[int, int]]

_LEAST_IDENTITY = 0.5
_COPY_IDENTITY = 0.05
"""Chains whose identities differ by no more are copies, of which the nearest is taken."""
_NEVER = 1e15


def pair_chains(
    model: Sequence[PolymerChain], reference: Sequence[PolymerChain], align: bool
) -> ChainPairs:
    possible = _possible_pairs(model, reference)
    points = {
        (a, b): (model[a].points[each.model], reference[b].points[each.reference])
        for (a, b), each in possible.items()
    }

    def joined(pairs: Sequence[tuple[int, int]]) -> tuple[Points, Points]:
        own, theirs = zip(*(points[each] for each in pairs), strict=True)
        return np.concatenate(own), np.concatenate(theirs)

    def nearest(motion: Motion) -> list[tuple[int, int]]:
        costs = np.full((len(model), len(reference)), _NEVER)
        for pair, (own, theirs) in points.items():
            costs[pair] = mean_square(motion.of(own), theirs)
        pairs = zip(*(each.tolist() for each in linear_sum_assignment(costs)), strict=True)
        return [each for each in pairs if each in possible]

    # Each pair of the longest chains is a start, from which the others find their partners.
    a, b = max(possible, key=lambda each: len(possible[each].model))
    starts = [each for each in possible if each[0] == a or each[1] == b] if align else [(a, b)]
    found = [nearest(motion_onto(*points[each], align)) for each in starts]
    found += [nearest(motion_onto(*joined(pairs), align)) for pairs in found]
    best = min(found, key=lambda pairs: float(mean_square(*joined(pairs), align)))
    return {each: possible[each] for each in best}


def _possible_pairs(model: Sequence[PolymerChain], reference: Sequence[PolymerChain]) -> ChainPairs:
    identity, found = np.full((len(model), len(reference)), -1.0), {}
    for a, b in np.ndindex(len(model), len(reference)):
        if residues := _paired_residues(model[a], reference[b]):
            found[a, b] = AtomPairs(*np.array(residues).T)
            identity[a, b] = _identity(model[a], reference[b], residues)
    if not found:
        raise StructureError("no chain has the sequence or the length of one of the reference's")
    best = np.maximum(identity.max(axis=0), identity.max(axis=1, keepdims=True))
    return {pair: to for pair, to in found.items() if identity[pair] >= best[pair] - _COPY_IDENTITY}


def _paired_residues(model: PolymerChain, reference: PolymerChain) -> Residues:
    aligned = _aligned(model.letters, reference.letters)
    # An alignment cannot tell on which side of a missing loop a repeated letter is. Numbers can.
    offsets = Counter(reference.numbers[b][0] - model.numbers[a][0] for a, b in aligned)
    offset = max(offsets, key=offsets.__getitem__, default=0)
    places = {(number - offset, code): at for at, (number, code) in enumerate(reference.numbers)}
    numbered = [(at, places[each]) for at, each in enumerate(model.numbers) if each in places]
    best = max(numbered, aligned, key=lambda each: _identity(model, reference, each))
    if _identity(model, reference, best) >= _LEAST_IDENTITY:
        return best
    # A designed sequence has only the length in common with its template.
    is_as_long = len(model.letters) == len(reference.letters)
    return [(at, at) for at in range(len(model.letters))] if is_as_long else []


def _identity(model: PolymerChain, reference: PolymerChain, residues: Residues) -> float:
    same = sum(model.letters[a] == reference.letters[b] for a, b in residues)
    return same / min(len(model.letters), len(reference.letters))


@cache
def _aligned(model: str, reference: str) -> Residues:
    scoring = gemmi.AlignmentScoring()
    scoring.gapo = -4  # with cheaper gaps, any peptide fits somewhere along a long chain
    found = gemmi.align_string_sequences(list(model), list(reference), [], scoring)
    residues: Residues = []
    a = b = 0
    for digits, step in re.findall(r"(\d+)(\D)", found.cigar_str()):
        length = int(digits)
        residues += [(a + at, b + at) for at in range(length) if step == "M"]
        a, b = a + length * (step != "D"), b + length * (step != "I")
    return residues
