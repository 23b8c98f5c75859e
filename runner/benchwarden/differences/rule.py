"""What counts when two files are compared."""

from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from benchwarden.science.bounds import Amount


class NothingToCompare(Exception):
    """The rule selects nothing in the files. The message completes "it cannot be compared:"."""


@dataclass(frozen=True)
class Rule:
    """One entry of a test's `files`."""

    tolerance: Amount = Amount(0)  # noqa: RUF009 (it is frozen)
    variables: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    skip_lines: tuple[str, ...] = ()
    key: tuple[str, ...] = ()

    @property
    def needs_variables(self) -> bool:
        return bool(self.variables or self.key)

    def selects(self, variable: Sequence[str]) -> bool:
        is_wanted = not self.variables or any(names(each, variable) for each in self.variables)
        return is_wanted and not self.ignores(variable)

    def ignores(self, variable: Sequence[str]) -> bool:
        return any(names(each, variable) for each in self.ignore)


def names(pattern: str, variable: Sequence[str]) -> bool:
    """`variable` has its own name, and those of the groups or records that hold it."""
    pattern = pattern.removeprefix("/")
    # Brackets are indexes and units here, as in atoms[*].x or E [eV].
    wild = pattern.replace("[", "[[]")
    return any(fnmatchcase(each.removeprefix("/"), wild) for each in variable)
