"""Keeping a value as text wherever its placeholder stands in a shell command."""

import re
import shlex
from collections.abc import Sequence
from enum import Enum, auto

_HERE_DOCUMENT = re.compile(r"<<-?[ \t]*(['\"\\]?)(\w+)['\"]?")


class Context(Enum):
    BARE = auto()
    SINGLE = auto()
    DOUBLE = auto()
    ANSI = auto()
    """Within $'...'."""
    HERE = auto()
    LITERAL = auto()
    """A here-document with a quoted end mark, or a comment."""


def quote(value: str | Sequence[str], context: Context) -> str:
    """A list becomes several words."""
    words = [value] if isinstance(value, str) else value
    if context is Context.BARE:
        return shlex.join(words)
    text = " ".join(words)
    if context is Context.SINGLE:
        return text.replace("'", "'\\''")
    special = {Context.DOUBLE: r'[$`"\\]', Context.HERE: r"[$`\\]", Context.ANSI: r"['\\]"}
    return re.sub(special[context], r"\\\g<0>", text) if context in special else text


def contexts(command: str) -> list[Context]:
    """How bash quotes each character of the command."""
    found: list[Context] = []
    nesting = [(Context.BARE, "")]  # each with the character that ends it
    documents: list[re.Match[str]] = []
    while (at := len(found)) < len(command):
        context, end = nesting[-1]
        char, length = command[at], 1
        if char == "\\" and context is not Context.SINGLE:
            length = 2
        elif char == end:
            nesting.pop()
        elif opened := _opening(command, at, context):
            length, inner = opened
            nesting.append(inner)
        elif context is Context.BARE and command.startswith("<<", at):
            documents += filter(None, [_HERE_DOCUMENT.match(command, at)])
            length = 3 if command.startswith("<<<", at) else 2
        found += [context] * length
        if char == "\n" and nesting[-1][0] is Context.BARE:
            while documents:
                found += _document(command[len(found) :], documents.pop(0))
    return found


def _opening(command: str, at: int, context: Context) -> tuple[int, tuple[Context, str]] | None:
    """The length of what opens a nested context here, and that context."""
    if context not in (Context.BARE, Context.DOUBLE):
        return None
    openers = {"$(": (Context.BARE, ")"), "`": (Context.BARE, "`")}
    if context is Context.BARE:
        openers |= {"$'": (Context.ANSI, "'"), "'": (Context.SINGLE, "'")}
        openers |= {'"': (Context.DOUBLE, '"'), "(": (Context.BARE, ")")}
        if at == 0 or command[at - 1] in " \t\n;":
            openers["#"] = (Context.LITERAL, "\n")
    opener = next((each for each in openers if command.startswith(each, at)), None)
    return (len(opener), openers[opener]) if opener else None


def _document(rest: str, start: re.Match[str]) -> list[Context]:
    end = re.search(rf"(?m)^\t*{start[2]}$\n?", rest)
    # Without an end mark it was a shift, as in $((1 << n)).
    return [Context.LITERAL if start[1] else Context.HERE] * (end.end() if end else 0)
