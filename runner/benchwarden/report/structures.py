"""A result's best-scoring structures in the order in which to look at them, and their captions."""

from itertools import starmap
from typing import NamedTuple

from benchwarden.report.failures import cell_name
from benchwarden.result.model import DEFAULT_TARGET, DEFAULT_VARIANT, Result
from benchwarden.result.state import State
from benchwarden.result.structures import BestStructure
from benchwarden.structures.overlay import Overlay
from benchwarden.words import counted, figure, listing, sentence

_MOST_NOTES = 10


class VariantRow(NamedTuple):
    target: str
    variant: str
    base: BestStructure | None
    head: BestStructure | None

    @property
    def sides(self) -> list[BestStructure]:
        return [each for each in (self.base, self.head) if each]

    @property
    def name(self) -> str:
        return _name(self.target, self.variant)

    @property
    def loss(self) -> float:
        """How much farther from the reference the head is than the base, or than none."""
        base, head = (each.rmsd if each else None for each in (self.base, self.head))
        return 0 if head is None else round(head - (base or 0), 2)


def by_target(result: Result) -> list[list[VariantRow]]:
    """The targets of findings that fail the test come first, and then those that moved most."""
    cells: dict[str, dict[str, dict[str, BestStructure]]] = {}
    for each in result.structures:
        cells.setdefault(each.target, {}).setdefault(each.variant, {})[each.side] = each
    bad = (State.FAILED, State.INCONCLUSIVE)
    harmed = {
        each.place.target for each in result.findings if each.place and each.kind.state in bad
    }
    targets = [
        [VariantRow(target, name, own.get("base"), own.get("head")) for name, own in of.items()]
        for target, of in cells.items()
    ]
    return sorted(targets, key=lambda e: (e[0].target not in harmed, -max(row.loss for row in e)))


def rows(result: Result) -> list[VariantRow]:
    return [row for of_target in by_target(result) for row in of_target]


def are_chosen_alike(rows: list[VariantRow]) -> bool:
    """Whether both sides had as many samples to choose from. Failed ones leave a side fewer."""
    return all(row.base.among == row.head.among for row in rows if row.base and row.head)


def problems(result: Result) -> list[str]:
    """One sentence for each reason why a structure is not drawn."""
    places: dict[str, dict[str, list[str]]] = {}
    for each in result.structures:
        if each.problem:
            name = cell_name(each) or "the structure"
            places.setdefault(each.problem, {}).setdefault(name, []).append(each.side)

    def named(name: str, sides: list[str]) -> str:
        return f"{name} on the {sides[0]}" if result.run.base and len(sides) == 1 else name

    notes = [
        sentence(f"not drawn for {listing(starmap(named, at.items()), 3)}: {why}")
        for why, at in places.items()
    ]
    more = [f"result.json has {counted(len(notes) - _MOST_NOTES, 'more such note')}."]
    return notes[:_MOST_NOTES] + (more if notes[_MOST_NOTES:] else [])


def rmsd_text(structure: BestStructure) -> str:
    return "" if structure.rmsd is None else f"{structure.rmsd:.2f} {structure.unit}".strip()


def origin(structure: BestStructure) -> str:
    draw = " of draw 2" if structure.draw > 1 else ""
    best = f", the best of {structure.among:,}" if structure.among > 1 else ""
    score = "" if structure.score is None else f"score {figure(structure.score)}, "
    return f"{score}sample {structure.sample}{draw}{best}".replace("score -", "score −")


def movement(overlay: Overlay) -> list[str]:
    """What moved, and what the RMSD leaves out."""
    noun, paired = "residue" if overlay.kind == "backbone" else "atom", len(overlay.partners)
    lines = [f"{len(overlay.moved) or 'none'} of {counted(paired, noun)} moved"]
    lines += [listing(overlay.moved_residues, 3)] if overlay.moved_residues else []
    if lacking := overlay.size - paired:
        lines.append(f"the model lacks {counted(lacking, noun)}")
    return lines


def _name(target: str, variant: str) -> str:
    names = [target] if target != DEFAULT_TARGET else []
    return ", ".join(names + ([variant] if variant != DEFAULT_VARIANT else []))
