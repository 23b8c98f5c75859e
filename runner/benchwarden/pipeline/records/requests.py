"""What a script may ask for, and reading it from the script's requests file."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from benchwarden.definitions.schema import MAX_SAMPLES
from benchwarden.definitions.targets import name_problem
from benchwarden.errors import UserError
from benchwarden.science.cutoffs import Better
from benchwarden.tables.text import read_text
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
    rows: list[dict[str, Any]] = []


class RecordValue(_Request):
    do: Literal["record"] = "record"
    target: str
    metric: str
    value: float
    variant: Name | None = None
    better: Better | None = None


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


def read_requests(path: Path) -> Iterator[Request]:
    for number, line in enumerate(read_text(path).split("\n"), 1):
        try:
            if line.strip():
                yield REQUEST.validate_python(_fields(line))
        except ValidationError as invalid:
            detail = invalid.errors()[0]
            problem = f"{' '.join(map(str, detail['loc']))}: {detail['msg']}."
            raise UserError(problem, "BENCHWARDEN_REQUESTS", number) from None
        except (ValueError, RecursionError) as error:
            raise UserError(str(error), "BENCHWARDEN_REQUESTS", number) from None


def _fields(line: str) -> Any:
    if line.lstrip().startswith("{"):
        return json.loads(line)
    cells = line.rstrip("\t ").split("\t")
    if cells[0] not in _KINDS:
        hint = suggestion(cells[0].split()[0] if cells[0].strip() else "", _KINDS)
        raise ValueError(f"unknown request '{cells[0][:60]}'. {hint} Tabs separate its fields.")
    names = list(_KINDS[cells[0]].model_fields)
    if len(cells) > len(names):
        raise ValueError(f"'{cells[0]}' has only the fields {', '.join(names[1:])}.")
    return {name: cell for name, cell in zip(names, cells, strict=False) if cell}
