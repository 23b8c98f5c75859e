"""A test's `observers` file, which lists who is notified of its failures."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator

from benchwarden.definitions.file_names import OBSERVERS_FILE, find_file
from benchwarden.definitions.values import Words
from benchwarden.errors import UserError
from benchwarden.tables.text import read_typed, typed_lines, without_comment
from benchwarden.words import HIDDEN_ADDRESS, without_addresses

_ADDRESS = r"[\w.%+'=-]+@[\w-]+(?:\.[\w-]+)+"
_HANDLE = r"@[A-Za-z0-9][A-Za-z0-9_-]*(?:/[A-Za-z0-9][A-Za-z0-9._-]*)?"
_WHO = re.compile(f"{_ADDRESS}|{_HANDLE}")
# Mail programs copy an address with its name: Ada Lovelace <ada@example.org>
_NAMED_ADDRESS = re.compile(rf'("[^"]*"\s*|[^,;<>@"]*)<({_ADDRESS})>')


@dataclass(frozen=True)
class Observer:
    who: str
    """A mail address, an @handle or an @org/team."""
    branch: str | None = None
    """The one branch that they watch; None for all."""
    lead: bool = False
    name: str = field(default="", compare=False)
    """The name that the file gives before an address in angle brackets."""

    @property
    def label(self) -> str:
        """The text to publish: a handle or a name, and never an address."""
        if self.who.startswith("@"):
            return self.who
        return without_addresses(self.name) or HIDDEN_ADDRESS


def is_address(who: str) -> bool:
    return re.fullmatch(_ADDRESS, who) is not None


def _people(names: list[str]) -> list[str]:
    for name in names:
        if not _WHO.fullmatch(name):
            raise ValueError(f'must be like [name@example.org, "@handle"], which {name!r} is not.')
    return names


People = Annotated[Words, AfterValidator(_people)]


def read_observers(folder: Path) -> list[Observer]:
    path = find_file(folder, OBSERVERS_FILE)
    return parse_observers(read_typed(path), path) if path else []


def parse_observers(text: str, path: Path) -> list[Observer]:
    observers = [
        observer
        for number, line in typed_lines(text, path)
        for observer in _read_line(line, path, number)
    ]
    return list(dict.fromkeys(observers))


def _read_line(line: str, path: Path, number: int) -> list[Observer]:
    # An address that is copied from a link is not for a branch called mailto.
    before, _, people = without_comment(line).replace("mailto:", "").rpartition(":")
    scope = before.strip()
    if re.search(r"[\s:,]", scope) or _WHO.fullmatch(scope):
        raise UserError(
            f"'{scope}' is not the name of a branch. "
            "Write each line as 'who', 'BRANCH: who' or 'lead: who'.",
            path,
            number,
        )
    names = re.findall(r"[^\s,;]+", _NAMED_ADDRESS.sub(r" \2 ", people))
    for name in names:
        if not _WHO.fullmatch(name):
            raise UserError(
                f"'{name}' is neither a mail address nor a GitHub name. "
                "Write name@example.org, @handle or @org/team.",
                path,
                number,
            )
    lead = scope.lower() == "lead"
    branch = None if lead else scope or None
    named = {address: name.strip(' \t"') for name, address in _NAMED_ADDRESS.findall(people)}
    return [Observer(who, branch, lead, named.get(who, "")) for who in names]
