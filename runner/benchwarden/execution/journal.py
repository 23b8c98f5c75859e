"""The only record of what is done: a folder of append-only files, each with a single writer.

A record is one line of JSON. A last line without its newline is still being written, or was torn
by a crash; either way it does not count. Standard library only.
"""

from __future__ import annotations

import json
import os
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Record = dict[str, Any]


class JournalWriter:
    """Writes a new file. Files sort by role, then in the order in which they were opened."""

    def __init__(self, folder: Path, role: str):
        folder.mkdir(parents=True, exist_ok=True)
        number = len(list(folder.glob(f"{role}-*"))) + 1
        self._file = (folder / f"{role}-{number:06}-{os.urandom(4).hex()}.jsonl").open("xb")
        self._lock = threading.Lock()

    def append(self, record: Record) -> None:
        line = json.dumps(record, separators=(",", ":")).encode() + b"\n"
        with self._lock:
            self._file.write(line)
            self._file.flush()

    def close(self) -> None:
        self._file.close()


class JournalReader:
    def __init__(self, folder: Path):
        self._folder = folder
        self._positions: dict[Path, int] = {}

    def read_new(self) -> Iterator[Record]:
        """The records that were written since the last call."""
        for path in sorted(self._folder.glob("*.jsonl")):
            end = path.stat().st_size
            with path.open("rb") as file:
                file.seek(self._positions.get(path, 0))
                while file.tell() < end and (line := file.readline()).endswith(b"\n"):
                    self._positions[path] = file.tell()
                    yield json.loads(line)
