"""The protocol capture as it is stored: what it takes to run a test again as it was run."""

import hashlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BaseModel, StringConstraints, model_validator

from benchwarden.errors import UserError
from benchwarden.result.fingerprint import Fingerprint
from benchwarden.result.store import read_stored

CAPTURE_FILE = "capture.json"
COMMANDS_FILE = "commands.jsonl"
TEST_FOLDER = "test"

Checksum = Annotated[str, StringConstraints(pattern="^[0-9a-f]{64}$")]


class Capture(BaseModel):
    """What a replay needs beyond `result.json`."""

    format: Literal[1, 2] = 2
    changes: Checksum | None
    """The SHA-256 of the patch with the edits that were not committed."""
    build: str | None
    environment: str | dict[str, str] | None = None
    install: list[str]
    python: str | None
    setup_checksum: str | None
    """A checksum of the platform's `setup`, which itself may come from a private file."""
    inputs: dict[str, Checksum]
    """The SHA-256 of each file of the test directory; for a link, of what it leads to."""
    links: dict[str, str] = {}
    """The target of each input that is a link."""
    uncommitted: list[str] | None
    """The inputs that differ from the commit. Format 1 did not record that."""
    fingerprint: Fingerprint | None = None
    """The fingerprint, in a form that may be published. Format 1 had none."""
    script_seeds: list[tuple[str, int, int]]
    """The name, draw and seed of each script."""
    rows: tuple[int, int]
    """How many rows at the start of samples.csv the samples wrote, and how many scripts added."""
    files: dict[str, Checksum] = {}
    """The SHA-256 of each file that the test compares, by its path below `references/`."""
    keeps_units: bool = False
    """Whether samples.csv has the units that were printed. Version 0.1.0 dropped them."""

    @model_validator(mode="before")
    @classmethod
    def _from_format_1(cls, stored: Any) -> Any:
        if not isinstance(stored, dict) or stored.get("format") != 1:
            return stored
        setup = setup_checksum(str(stored.get("setup") or ""))
        return stored | {"format": 2, "setup_checksum": setup, "uncommitted": None}


class CapturedSample(NamedTuple):
    variant: str
    target: str
    draw: int
    sample: int
    seed: int
    stage: str
    command: str


def setup_checksum(setup: str) -> str | None:
    return hashlib.sha256(setup.encode(errors="replace")).hexdigest()[:12] if setup else None


def read_capture(folder: Path) -> Capture:
    file = folder / CAPTURE_FILE
    if not file.is_file():
        raise UserError("no readable protocol capture. Did the test ever start?", file)
    return read_stored(Capture, file, "a protocol capture")


def captured_samples(folder: Path) -> Iterator[CapturedSample]:
    file = folder / COMMANDS_FILE
    with file.open("rb") as lines:
        for number, line in enumerate(lines, 1):
            try:
                yield CapturedSample(**json.loads(line))
            except (ValueError, TypeError):
                raise UserError("this is not a captured sample.", file, number) from None
