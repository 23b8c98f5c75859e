"""The key `read`: where a sample's output is, and how to read it."""

import glob
import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from benchwarden.definitions.command import Parameters, as_text
from benchwarden.definitions.values import Words, all_inside
from benchwarden.definitions.yaml_file import Schema, read_yaml
from benchwarden.errors import UserError
from benchwarden.tables.options import Format, ReadOptions, Take, Value
from benchwarden.tables.patterns import count_groups

FILE_PLACEHOLDERS = ("target", "variant", "sample", "seed")

_PLACEHOLDER = re.compile(r"\{([^\W\d][\w.-]*)\}")
_OF_TEXT_TABLES = {"header", "columns", "table", "comments", "row_names"}
_KEYS_OF_FORMAT: dict[str | None, set[str]] = {
    "json": {"path", "columns"},
    "junit": set(),
    "labels": set(),
    **dict.fromkeys(("csv", "tsv", "text"), _OF_TEXT_TABLES),
}


def _with_one_group(pattern: str) -> str:
    if (groups := count_groups(pattern)) != 1:
        raise ValueError(
            rf"has {groups} groups, and needs one around the value, as in 'energy = (\S+)'. "
            r"Write \( for a bracket in the text, and (?:a|b) for a choice."
        )
    return pattern


def _usable(pattern: str) -> str:
    count_groups(pattern)
    return pattern


def _header(given: str) -> str:
    if re.fullmatch(r"-\d+|0*|\d{10,}", given):
        raise ValueError(f"must be a line's number from 1, or a pattern, not '{given}'.")
    return _usable(given)


def _as_keys(path: Any) -> Any:
    return path.split(".") if isinstance(path, str) else path


def _as_value(given: Any) -> Any:
    return {"pattern": given} if isinstance(given, str) else given


class ValueKeys(Schema):
    pattern: Annotated[str, AfterValidator(_with_one_group)]
    take: Take = "last"
    skip_after: Annotated[str, AfterValidator(_usable)] | None = None


class ReadKeys(Schema):
    file: Annotated[str, AfterValidator(lambda file: all_inside([file])[0])] | None = None
    format: Format | None = None
    values: dict[str, Annotated[ValueKeys, BeforeValidator(_as_value)]] = Field(
        default_factory=dict
    )
    header: Annotated[str, AfterValidator(_header)] | None = None
    columns: Words = Field(default_factory=list)
    table: str | None = None
    path: Annotated[list[str], BeforeValidator(_as_keys)] = Field(default_factory=list)
    missing: Literal["fail", "skip"] = "fail"
    comments: bool | None = None
    row_names: bool | None = None

    @model_validator(mode="after")
    def _keys_fit_together(self) -> Self:
        """A key that had no effect would leave the user believing that it has."""
        given = self.model_fields_set - {"file", "missing"}
        if self.values:
            leading, allowed = "values", {"values"}
        elif self.format:
            leading, allowed = f"format: {self.format}", {"format", *_KEYS_OF_FORMAT[self.format]}
        elif self.path:
            leading, allowed = "path", {"path", "columns"}
        else:
            leading, allowed = "columns", given - {"row_names"} if self.columns else given
        if extra := sorted(given - allowed):
            raise ValueError(f"has `{leading}`, with which '{extra[0]}' has no effect. Remove one.")
        if len(set(self.columns)) < len(self.columns):
            raise ValueError("has a name twice in 'columns'. Rename one.")
        return self

    @property
    def options(self) -> ReadOptions:
        header = self.header
        return ReadOptions(
            self.format,
            {name: Value(**dict(each)) for name, each in self.values.items()},
            int(header) if header and header.isascii() and header.isdecimal() else header,
            tuple(self.columns),
            self.table,
            tuple(self.path),
            self.comments,
            self.row_names,
        )

    @property
    def is_suite(self) -> bool:
        return self.format == "junit"

    @property
    def placeholders(self) -> list[str]:
        return _PLACEHOLDER.findall(self.file or "")

    def file_pattern(self, values: Parameters) -> str | None:
        """The glob for one sample's file."""
        return self.file and _PLACEHOLDER.sub(
            lambda found: glob.escape(as_text(values.get(found[1], found[0]))), self.file
        )

    def affecting(self, columns: set[str] | None) -> object:
        """What decides the cells of these columns, or of any, in a form that can be compared."""
        keys = self.model_dump(exclude_defaults=True, exclude={"values"})
        # A value that is taken from every match also decides how many rows there are.
        has_rows = any(each.take == "all" for each in self.values.values())
        wanted = columns and {name.casefold() for name in columns}
        used = {n: v for n, v in self.values.items() if wanted is None or n.casefold() in wanted}
        return keys, used, has_rows


class _Option(Schema):
    read: ReadKeys = ReadKeys()


def read_option(text: str) -> ReadKeys:
    """The keys of `--read`, which may be pasted from a message with or without `read:`."""
    keys = text.strip().removeprefix("read:").strip()
    keys = keys if keys.startswith("{") else f"{{{keys}}}"
    try:
        found = (
            read_yaml(Path("--read"), f"read: {keys}".encode(errors="replace")).parse(_Option).read
        )
    except UserError as error:
        raise UserError(error.problem, "--read") from None
    if found.file:
        raise UserError("'file' is for a sample's folder. Here, FILE is read.", "--read")
    return found
