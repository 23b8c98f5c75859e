"""The files of a result folder, and reading and writing `result.json`."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from benchwarden.busy_files import patiently
from benchwarden.errors import UserError, too_new
from benchwarden.result.model import Result
from benchwarden.result.upgrade import parse_result

Stored = TypeVar("Stored", bound=BaseModel)

RESULT_FILE = "result.json"
PAGE_FILE = "index.html"
SAMPLES_FILE = "samples.csv"
METRICS_FILE = "metrics.csv"
PLOTS_FOLDER = "plots"
FILES_FOLDER = "files"
STRUCTURES_FOLDER = "structures"
CAPTURE_FOLDER = "protocol"
MANIFEST = ".files.json"


def write_result(result: Result, folder: Path) -> None:
    write_whole(folder / RESULT_FILE, result.model_dump_json(indent=1) + "\n")


def write_whole(path: Path, text: str) -> None:
    """Replace a file in one step, so that neither a reader nor a power cut leaves half of it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}")
    try:
        with draft.open("w", encoding="utf-8", errors="replace", newline="\n") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        draft.unlink(missing_ok=True)
        error.filename = str(path)
        raise
    patiently(draft.replace, path)


def read_results(path: Path) -> list[Result]:
    """The results in a run's folder, a test's folder or one `result.json`."""
    if not path.exists():
        raise UserError("no such file or folder. Name the --out folder of a run.", path)
    files = [path] if path.is_file() else list(result_files(path))
    if not files:
        raise UserError(f"no {RESULT_FILE} in here. Name the --out folder of a run.", path)
    return [_read(parse_result, file, "a result") for file in files]


def result_files(folder: Path) -> Iterator[Path]:
    """Each test's result below `folder`, but not files of that name that samples kept."""
    if (folder / RESULT_FILE).is_file():
        yield folder / RESULT_FILE
        return
    # The folders inside hold earlier results, which must not pass for the one that is missing.
    if (folder / MANIFEST).is_file() and any(folder.glob("[!.]*")):
        raise UserError(
            "it was deleted, or a run was cut off while writing it. Run the test again.",
            folder / RESULT_FILE,
        )
    for child in sorted(folder.iterdir()):
        if child.is_dir() and not child.is_symlink() and not child.name.startswith("."):
            yield from result_files(child)


def read_stored(model: type[Stored], file: Path, what: str) -> Stored:
    return _read(model.model_validate_json, file, what)


def _read(parse: Callable[[bytes], Stored], file: Path, what: str) -> Stored:
    try:
        return parse(file.read_bytes())
    except ValidationError as error:
        if is_newer_format(error):
            raise too_new(file) from None
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"])) or "the file"
        problem = f"not {what} that this version of benchwarden can read ({where}: {first['msg']})."
        raise UserError(f"{problem} Restore it as it was written.", file) from None


def is_newer_format(error: ValidationError) -> bool:
    """Whether `format` is a number that the model refuses. Models accept all earlier formats."""
    faults = (each for each in error.errors() if each["loc"] == ("format",))
    return any(isinstance(each["input"], int) for each in faults)
