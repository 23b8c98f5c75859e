"""The requests that a script can make, and the parser of its requests file."""

import json
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from benchwarden.definitions.files.targets import name_problem
from benchwarden.definitions.schema import MAX_SAMPLES
from benchwarden.errors import UserError
from benchwarden.science.bounds import StatedBetter
from benchwarden.tables.formats.json_rows import count_values
from benchwarden.tables.limits import MAX_RECORD_CELLS, MAX_RECORDS
from benchwarden.tables.text import lines_of, read_text
from benchwarden.words import suggestion


def _name(name: str) -> str:
    if problem := name_problem(name):
        raise ValueError(problem)
    return name


Name = Annotated[str, AfterValidator(_name)]


class _Request(BaseModel):
    """The fields are in the order of the tab-separated form."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)


class Submit(_Request):
    do: Literal["submit"] = "submit"
    command: str | None = None
    target: Name | None = None
    variant: Name | None = None
    samples: Annotated[int, Field(gt=0, le=MAX_SAMPLES)] | None = None


class AddRows(_Request):
    do: Literal["add_rows"] = "add_rows"
    path: str | None = None
    target: Name | None = None
    variant: Name | None = None
    rows: Annotated[list[dict[str, Any]], Field(fail_fast=True)] = []


class RecordValue(_Request):
    do: Literal["record"] = "record"
    target: str
    metric: str
    value: float
    variant: Name | None = None
    better: StatedBetter | None = None


class Fail(_Request):
    do: Literal["fail"] = "fail"
    reason: str


class ShowFigure(_Request):
    do: Literal["figure"] = "figure"
    path: str
    caption: str = ""


class ShowSection(_Request):
    do: Literal["section"] = "section"
    title: str
    markdown: str


Request = Submit | AddRows | RecordValue | Fail | ShowFigure | ShowSection
REQUEST: TypeAdapter[Request] = TypeAdapter(Annotated[Request, Field(discriminator="do")])
_KINDS: dict[str, type[_Request]] = {
    kind.model_fields["do"].default: kind for kind in _Request.__subclasses__()
}
_MOST_FIELDS = 100


def read_requests(path: Path) -> Iterator[Request]:
    records = values = 0
    for number, line in enumerate(lines_of(read_text(path)), 1):
        if not line.strip():
            continue
        try:
            values += count_values(line)
            _require_within(values, MAX_RECORD_CELLS, "values")
            request = REQUEST.validate_python(_fields(line))
            records += max(1, len(request.rows)) if isinstance(request, AddRows) else 1
            _require_within(records, MAX_RECORDS, "requests and rows")
            yield request
        except ValidationError as invalid:
            detail = invalid.errors()[0]
            problem = f"{' '.join(map(str, detail['loc']))}: {detail['msg']}."
            raise UserError(problem, "BENCHWARDEN_REQUESTS", number) from None
        except (ValueError, RecursionError) as error:
            raise UserError(str(error), "BENCHWARDEN_REQUESTS", number) from None


def _require_within(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise ValueError(
            f"the script is over the limit of {limit:,} {what}. Let samples print large tables."
        )


def _fields(line: str) -> Any:
    if line.lstrip().startswith("{"):
        fields = json.loads(line)
        # Each unknown field costs a validation error, and only the first error is shown.
        return dict(islice(fields.items(), _MOST_FIELDS))
    cells = line.rstrip("\t ").split("\t", _MOST_FIELDS)
    if cells[0] not in _KINDS:
        hint = suggestion(cells[0][:60].split()[0] if cells[0][:60].strip() else "", _KINDS)
        raise ValueError(f"unknown request '{cells[0][:60]}'. {hint} Tabs separate its fields.")
    names = list(_KINDS[cells[0]].model_fields)
    if len(cells) > len(names):
        raise ValueError(f"'{cells[0]}' has only the fields {', '.join(names[1:])}.")
    return {name: cell for name, cell in zip(names, cells, strict=False) if cell}
