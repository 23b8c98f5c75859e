"""A shell command with placeholders."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from benchwarden.definitions.quoting import Context, contexts, quote
from benchwarden.words import nearest

STEP_PLACEHOLDERS = ("source", "test", "work", "cpus", "python")
SAMPLE_PLACEHOLDERS = (
    *("target", "variant", "sample", "seed", "output", "launcher", "checkpoint"),
    *STEP_PLACEHOLDERS,
)

Parameters = Mapping[str, str | Sequence[str]]

_BRACES = re.compile(r"(?<![$\\])\{([^\W\d][\w.-]*)\}")


class Slot(NamedTuple):
    """Braces around a name: a placeholder if the name is known, or else the shell's own."""

    name: str
    context: Context
    following: str


class Slip(NamedTuple):
    """Braces that stay as typed though they look meant as a placeholder."""

    name: str
    meant: str | None
    quoted: bool


class Command:
    def __init__(self, text: str):
        self.text = text
        quoting = contexts(text)
        self._start, *rest = _BRACES.split(text)
        places = (quoting[match.start()] for match in _BRACES.finditer(text))
        self._slots = list(map(Slot, rest[::2], places, rest[1::2]))
        self.names = frozenset(slot.name for slot in self._slots)

    def fill(self, values: Parameters) -> str:
        parts = [self._start]
        for name, context, following in self._slots:
            value = values.get(name)
            parts += (f"{{{name}}}" if value is None else quote(value, context), following)
        return "".join(parts)

    def slips(self, known: Collection[str]) -> Iterator[Slip]:
        for name, context, _ in self._slots:
            if name in known:
                continue
            # Inside quotes, awk's {print} and Python's f"{x}" are at home.
            quoted = context is not Context.BARE
            meant = nearest(name, known, similarity=0.75 if quoted else 0.6)
            if meant or not quoted or name.startswith("data."):
                yield Slip(name, meant, quoted)


@lru_cache(maxsize=256)
def parse_command(text: str) -> Command:
    return Command(text)


def as_text(value: str | Sequence[str]) -> str:
    """A parameter's value outside a command."""
    return value if isinstance(value, str) else " ".join(value)
