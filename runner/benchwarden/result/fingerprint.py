"""All that a test's samples depend on, as named items that can be compared."""

from typing import Literal

from pydantic import BaseModel

Part = Literal[
    "code", "definition", "cutoffs", "build", "platform", "programs", "variables", "data"
]
CHECKSUM = "#"
"""The prefix of a value that is a checksum, and so is not worth showing to a reader."""

UNCOMMITTED = "the uncommitted file "
DATA_FILE = "the data file "
PACKAGE = "the package "
_MAY_BE_ADDED = (UNCOMMITTED, DATA_FILE, PACKAGE)


class Fingerprint(BaseModel):
    parts: dict[Part, dict[str, str]]
    """An item's name is a phrase for messages, such as "the variable MODE"."""
    incidental: list[str] = []
    """The items that may change under a run: those of the machine, and what samples write."""
    is_partial: bool = False
    """Whether it came from version 0.1. Then only the items that both sides have are compared."""

    @property
    def items(self) -> dict[str, str]:
        return {name: value for part in self.parts.values() for name, value in part.items()}

    def only(self, *parts: Part) -> "Fingerprint":
        kept = {part: items for part, items in self.parts.items() if part in parts}
        return self.model_copy(update={"parts": kept})

    def with_parts_of(self, other: "Fingerprint") -> "Fingerprint":
        incidental = sorted({*self.incidental, *other.incidental})
        return Fingerprint(parts=self.parts | other.parts, incidental=incidental)

    def differences(self, now: "Fingerprint", under_way: bool = False) -> list[str]:
        """The names of the items that differ. A part that either side lacks is not compared.

        A run that is `under_way` may go on from another login node or runner. Its user may also
        add files and packages, which its samples have done without.
        """
        if self.is_partial:
            new = now.items
            return [name for name, value in self.items.items() if new.get(name, value) != value]
        old, new = self.only(*now.parts).items, now.only(*self.parts).items
        names = [name for name in old | new if old.get(name) != new.get(name)]
        if not under_way:
            return names
        # Only the stored fingerprint knows which data files the run made itself.
        made = {name for name in self.incidental if name.startswith(DATA_FILE)}
        own = (old.keys() - self.incidental) | (new.keys() - now.incidental - made)
        return [n for n in names if n in own and (n in old or not n.startswith(_MAY_BE_ADDED))]
