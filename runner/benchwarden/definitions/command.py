"""Filling a shell command's placeholders, with each value quoted to suit its place."""

import re
import shlex
from collections.abc import Collection, Iterator, Mapping, Sequence
from enum import Enum, auto
from functools import lru_cache
from typing import Literal, NamedTuple

from benchwarden.definitions import powershell
from benchwarden.words import nearest

_HERE_DOCUMENT = re.compile(r"<<-?[ \t]*(['\"\\]?)(\w+)['\"]?")


class Quoting(Enum):
    BARE = auto()
    SINGLE = auto()
    DOUBLE = auto()
    ANSI = auto()  # within $'...'
    HERE = auto()  # within a here-document
    LITERAL = auto()  # within a comment, or a here-document whose end mark is quoted


def quote(value: str | Sequence[str], context: Quoting) -> str:
    """Quote a value for the place where it stands. A list becomes several words."""
    words = [value] if isinstance(value, str) else value
    if context is Quoting.BARE:
        return shlex.join(words)
    text = " ".join(words)
    if context is Quoting.SINGLE:
        return text.replace("'", "'\\''")
    special = {Quoting.DOUBLE: r'[$`"\\]', Quoting.HERE: r"[$`\\]", Quoting.ANSI: r"['\\]"}
    return re.sub(special[context], r"\\\g<0>", text) if context in special else text


def quoting_of(command: str) -> list[Quoting]:
    """How bash quotes each character of the command."""
    found: list[Quoting] = []
    nesting = [(Quoting.BARE, "")]  # each with the character that ends it
    documents: list[re.Match[str]] = []
    while (at := len(found)) < len(command):
        context, end = nesting[-1]
        char, length = command[at], 1
        if char == "\\" and context is not Quoting.SINGLE:
            length = 2
        elif char == end:
            nesting.pop()
        elif opened := _opening(command, at, context):
            length, inner = opened
            nesting.append(inner)
        elif context is Quoting.BARE and command.startswith("<<", at):
            documents += filter(None, [_HERE_DOCUMENT.match(command, at)])
            length = 3 if command.startswith("<<<", at) else 2
        found += [context] * length
        if char == "\n" and nesting[-1][0] is Quoting.BARE:
            while documents:
                found += _document(command[len(found) :], documents.pop(0))
    return found


def _opening(command: str, at: int, context: Quoting) -> tuple[int, tuple[Quoting, str]] | None:
    """The length of what opens a nested context here, and that context."""
    if context not in (Quoting.BARE, Quoting.DOUBLE):
        return None
    openers = {"$(": (Quoting.BARE, ")"), "`": (Quoting.BARE, "`")}
    if context is Quoting.BARE:
        openers |= {"$'": (Quoting.ANSI, "'"), "'": (Quoting.SINGLE, "'")}
        openers |= {'"': (Quoting.DOUBLE, '"'), "(": (Quoting.BARE, ")")}
        if at == 0 or command[at - 1] in " \t\n;":
            openers["#"] = (Quoting.LITERAL, "\n")
    opener = next((each for each in openers if command.startswith(each, at)), None)
    return (len(opener), openers[opener]) if opener else None


def _document(rest: str, start: re.Match[str]) -> list[Quoting]:
    end = re.search(rf"(?m)^\t*{start[2]}$\n?", rest)
    # Without an end mark it was a shift, as in $((1 << n)).
    return [Quoting.LITERAL if start[1] else Quoting.HERE] * (end.end() if end else 0)


STEP_PLACEHOLDERS = ("source", "test", "work", "cpus", "python")
SAMPLE_PLACEHOLDERS = (
    *("target", "variant", "sample", "seed", "output", "launcher", "checkpoint"),
    *STEP_PLACEHOLDERS,
)
PREPARE_PLACEHOLDERS = (
    "target",
    "prepared",
    "seed",
    "launcher",
    "source",
    "test",
    "cpus",
    "python",
)

Shell = Literal["bash", "pwsh"]
Parameters = Mapping[str, str | Sequence[str]]

_BRACES = re.compile(r"(?<![$\\])\{([^\W\d][\w.-]*)\}")


class Typo(NamedTuple):
    """Braces that look like a mistyped placeholder. `meant` is the nearest known name."""

    name: str
    meant: str | None
    quoted: bool


class Command:
    def __init__(self, text: str):
        self.text = text
        quoting = quoting_of(text)
        self._start, *rest = _BRACES.split(text)
        places = (quoting[match.start()] for match in _BRACES.finditer(text))
        self._slots = list(zip(rest[::2], places, rest[1::2], strict=True))
        """Each name in braces, with its quoting and the text that follows it."""
        self.names = frozenset(rest[::2])

    def fill(self, values: Parameters) -> str:
        if self.text.startswith(powershell.MARK):
            return powershell.for_bash(self.text, values)
        parts = [self._start]
        for name, context, following in self._slots:
            value = values.get(name)
            parts += (f"{{{name}}}" if value is None else quote(value, context), following)
        return "".join(parts)

    def typos(self, known: Collection[str]) -> Iterator[Typo]:
        for name, context, _ in self._slots:
            if name in known:
                continue
            # Inside quotes, braces are common: awk has {print}, and Python has f"{x}".
            quoted = context is not Quoting.BARE
            meant = nearest(name, known, similarity=0.75 if quoted else 0.6)
            if meant or not quoted or name.startswith("data."):
                yield Typo(name, meant, quoted)


parse_command = lru_cache(maxsize=256)(Command)


def in_shell(shell: Shell, command: str | None) -> str | None:
    """The command with the mark of its shell, unless that is bash."""
    if shell == "bash" or not (command and command.strip()):
        return command
    return powershell.MARK + command.removeprefix(powershell.MARK)


def as_text(value: str | Sequence[str]) -> str:
    """A parameter's value outside a command."""
    return value if isinstance(value, str) else " ".join(value)
