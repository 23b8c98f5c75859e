"""The only record of what is done: a folder of append-only files, each with a single writer.

A record is one line of JSON. A last line without its newline is still being written, or was torn
by a crash; either way it does not count.
"""

from __future__ import annotations

import contextlib
import json
import os
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

Record = dict[str, Any]

_ENCODER = json.JSONEncoder(separators=(",", ":"))


class JournalWriter:
    """Appends to a file of its own. Files sort by role, then in the order of their creation."""

    def __init__(self, folder: Path, role: str):
        self._folder = folder
        self._role = role
        self._file: IO[bytes] | None = None
        self._lock = threading.Lock()

    def append(self, record: Record, durable: bool = False) -> None:
        """A durable record is on disk on return. Plans are, as other records refer to them."""
        line = memoryview(_ENCODER.encode(record).encode() + b"\n")
        with self._lock:
            file = self._file = self._file or self._new_file()
            try:
                while line:
                    line = line[file.write(line) :]
                if durable:
                    os.fsync(file.fileno())
            except BaseException as error:
                # Nothing may follow half a line, so the next record starts a new file.
                self.close()
                if isinstance(error, OSError):
                    error.filename = str(self._folder)
                raise

    def close(self) -> None:
        file, self._file = self._file, None
        if file:
            with contextlib.suppress(OSError):
                file.close()

    def _new_file(self) -> IO[bytes]:
        self._folder.mkdir(parents=True, exist_ok=True)
        number = len(list(self._folder.glob(f"{self._role}-*"))) + 1
        name = f"{self._role}-{number:06}-{os.urandom(4).hex()}.jsonl"
        return (self._folder / name).open("xb", buffering=0)


class JournalReader:
    def __init__(self, folder: Path, role: str = "*"):
        self._folder = folder
        self._pattern = f"{role}-*.jsonl"
        self._positions: dict[Path, int] = {}

    def read_new(self) -> Iterator[Record]:
        """The records that were written since the last call."""
        for path in sorted(self._folder.glob(self._pattern)):
            start, end = self._positions.get(path, 0), path.stat().st_size
            if start < end:
                yield from self._read(path, start, end)

    def _read(self, path: Path, start: int, end: int) -> Iterator[Record]:
        with path.open("rb") as file:
            file.seek(start)
            while file.tell() < end and (line := file.readline()).endswith(b"\n"):
                try:
                    record = json.loads(line)
                except ValueError:
                    # A network file system shows zeros where data has yet to arrive.
                    return
                self._positions[path] = file.tell()
                yield record
