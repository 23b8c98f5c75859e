"""What a user has declared about a file, with the key `read`."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, NamedTuple

Format = Literal["csv", "tsv", "text", "json", "junit", "labels"]
Take = Literal["first", "last", "all"]


class Value(NamedTuple):
    pattern: str
    take: Take = "last"
    skip_after: str | None = None
    """The first match after each match of this pattern is left out."""


@dataclass(frozen=True)
class ReadOptions:
    format: Format | None = None
    values: Mapping[str, Value] = field(default_factory=dict)
    header: int | str | None = None
    """A line's number, or a pattern that matches it."""
    columns: tuple[str, ...] = ()
    table: str | None = None
    """A number from 1, a name, `first`, `last` or `all`."""
    path: tuple[str, ...] = ()
    comments: bool | None = None
    """Whether a line that starts with # is a comment, even where it looks like a row."""
    row_names: bool | None = None
    """Whether each row starts with a cell that has no name in the header."""
    text_columns: Collection[str] | None = None
    """The only columns of text to take from a file of arrays. None takes them all."""

    @cached_property
    def is_declared(self) -> bool:
        return replace(self, text_columns=None) != UNDECLARED


UNDECLARED = ReadOptions()
TYPED = ReadOptions(comments=True, row_names=False)
"""For a table that a person types, who may well comment out a row."""
