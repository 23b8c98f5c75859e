"""Filling the placeholders of a command for PowerShell, and starting it from bash.

PowerShell takes a bare word for a number, an option or a command, and splits a word after a quote.
So the whole word around a placeholder becomes one string.
"""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

MARK = "#!pwsh\n"
"""The first line of such a command, by which it keeps its shell wherever it is stored."""

_START = ("pwsh", "-NoProfile", "-NonInteractive", "-Command")
# As under bash, the first failure ends it. Its output is UTF-8 with decimal points.
_SETTINGS = (
    "$ErrorActionPreference = 'Stop'; $PSNativeCommandUseErrorActionPreference = $true; "
    "trap { if ($_.Exception.ExitCode) { exit $_.Exception.ExitCode }; break }; "
    "[Console]::OutputEncoding = [Text.UTF8Encoding]::new(); [cultureinfo]::CurrentCulture = ''"
)
_SINGLE, _DOUBLE = "'‘’‚‛", '"“”„'
"""PowerShell takes typographic quotes for plain ones."""
_NAME = r"(?<![$\\`])\{([^\W\d][\w.-]*)\}"
_WORD = rf"(?:{_NAME}|\$\{{[^}}]*\}}|`[^\n]|[^\s{_SINGLE}{_DOUBLE}`;|&(){{}}<>,])+"
_BARE = re.compile(
    rf"(?s)(?P<comment>#[^\n]*|<#.*?#>)|(?P<literal>@[{_SINGLE}]\n.*?\n[{_SINGLE}]@)"
    rf"|(?P<single>[{_SINGLE}](?:[^{_SINGLE}]|[{_SINGLE}]{{2}})*[{_SINGLE}])"
    rf"|(?P<opening>@[{_DOUBLE}]\n|[{_DOUBLE}]|[$@]?\(|@\{{|(?!{_NAME})\{{)"
    rf"|(?P<assignment>\$[\w:]+\s*[-+]?=)|(?P<word>{_WORD})|`\n|."
)
_STARTS_STATEMENT = re.compile(r"(?:\A|[;|{]|&&|(?<![`,=+ \t])[ \t]*\n)\s*\Z")

Values = Mapping[str, str | Sequence[str]]


class _Piece(NamedTuple):
    kind: str | None
    text: str


def for_bash(command: str, values: Values) -> str:
    """The line of bash that runs the command with these values."""
    filled = "".join(_filled(piece, values) for piece in _pieces(command.removeprefix(MARK)))
    return shlex.join([*_START, f"{_SETTINGS}\n{filled}"])


def _pieces(command: str) -> Iterator[_Piece]:
    at, nesting = 0, [""]
    while at < len(command):
        if (inner := nesting[-1]).rstrip().endswith(tuple(_DOUBLE)):
            end = f"(?<=\n)[{_DOUBLE}]@" if inner.startswith("@") else f"[{_DOUBLE}]"
            found = re.compile(rf"(?s)(?:`.|.)*?(\$\(|{end}|\Z)").match(command, at)
            assert found
            nesting = [*nesting, "$("] if found[1] == "$(" else nesting[:-1]
            kind: str | None = "double"
        else:
            found = _BARE.match(command, at)
            assert found
            kind = found.lastgroup
            if kind == "opening":
                nesting.append(found[0])
            elif found[0] in ")}" and inner:
                nesting.pop()
            elif kind == "word" and inner in ("", "{") and _STARTS_STATEMENT.search(command[:at]):
                kind = "program"
        yield _Piece(kind, found[0])
        at = found.end()


def _filled(piece: _Piece, values: Values) -> str:
    kind, text = piece
    if kind == "comment" or not any(name in values for name in re.findall(_NAME, text)):
        return text

    def escaped(name: re.Match[str]) -> str:
        value = values.get(name[1], name[0])
        return _escaped(value if isinstance(value, str) else " ".join(value), kind)

    if kind not in ("word", "program"):
        return re.sub(_NAME, escaped, text)
    alone = re.fullmatch(_NAME, text)
    if alone and not isinstance(words := values[alone[1]], str):
        strings = " ".join(f'"{_escaped(word, kind)}"' for word in words)
    else:
        strings = f'"{re.sub(_NAME, escaped, text)}"'
    return f"& {strings}" if kind == "program" else strings


def _escaped(value: str, kind: str | None) -> str:
    if kind == "single":
        return re.sub(f"[{_SINGLE}]", r"\g<0>\g<0>", value)
    if kind == "literal":  # it has no escapes, so a line that would end it is indented
        return re.sub(f"(?m)(?:^|(?<=\r))(?=[{_SINGLE}]@)", " ", value)
    return re.sub(f"[`${_DOUBLE}]", r"`\g<0>", value)
