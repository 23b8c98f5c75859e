"""The protocol capture: all that it takes to run a test again as it was run."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import BaseModel

from benchwarden.errors import UserError
from benchwarden.execution.source import copy_files
from benchwarden.pipeline.driving.workspace import Workspace
from benchwarden.pipeline.records.holdings import Sample, added_samples, finished_samples
from benchwarden.pipeline.records.ledger import Ledger
from benchwarden.result.model import Result
from benchwarden.result.store import read_stored

PATCH_FILE = "changes.patch"
_LARGEST_COPY = 5_000_000


class Capture(BaseModel):
    """What `result.json` does not already say."""

    format: Literal[1] = 1
    changes: str | None
    """A checksum of `changes.patch`, the edits that were not committed."""
    build: str | None
    install: list[str]
    python: str | None
    setup: str | None
    inputs: dict[str, str]
    """The SHA-256 of each file of the test directory."""
    script_seeds: list[tuple[str, int, int]]
    """Name, draw and seed."""
    rows: tuple[int, int] | None = None
    """samples.csv starts with so many rows that samples wrote, and so many that scripts added."""


class CapturedSample(NamedTuple):
    variant: str
    target: str
    draw: int
    sample: int
    seed: int
    stage: str
    command: str


def write_capture(folder: Path, result: Result, workspace: Workspace, ledger: Ledger) -> None:
    test, run = workspace.as_defined, workspace.run
    inputs = run.inputs[result.test]
    files = [test.folder / name for name in inputs]
    small = [file for file in files if file.is_file() and file.stat().st_size <= _LARGEST_COPY]
    copy_files(small, test.folder, folder / "test", links=False)
    if run.patch:
        (folder / PATCH_FILE).write_bytes(run.patch)
    capture = Capture(
        changes=run.source.changes,
        build=test.keys.build,
        install=test.keys.install or [],
        python=test.keys.python,
        setup=run.platform.setup,
        inputs=inputs,
        script_seeds=[(*origin, script.seed) for origin, script in ledger.scripts.items()],
        rows=(_rows(finished_samples(ledger)), _rows(added_samples(ledger, ""))),
    )
    (folder / "capture.json").write_text(capture.model_dump_json(indent=1), encoding="utf-8")
    with (folder / "commands.jsonl").open("w", encoding="utf-8") as commands:
        for key, planned in ledger.planned.items():
            command = workspace.task(key, planned).portable_command
            sample = CapturedSample(*key[1:], planned.seed, planned.origin.stage, command)
            commands.write(json.dumps(sample._asdict()) + "\n")


def _rows(samples: Iterable[Sample]) -> int:
    return sum(1 if sample.table is None else len(sample.table) for sample in samples)


def read_capture(folder: Path) -> Capture:
    file = folder / "capture.json"
    if not file.is_file():
        raise UserError("no readable protocol capture. Did the test ever start?", file)
    return read_stored(Capture, file, "a protocol capture")


def captured_samples(folder: Path) -> Iterator[CapturedSample]:
    file = folder / "commands.jsonl"
    with file.open("rb") as lines:
        for number, line in enumerate(lines, 1):
            try:
                yield CapturedSample(**json.loads(line))
            except (ValueError, TypeError):
                raise UserError("this is not a captured sample.", file, number) from None
