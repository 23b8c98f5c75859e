"""The process in which files are compared. It answers each request with a line of JSON.

The libraries of the array formats are written in C, and a damaged file can crash or hang them.
"""

import pickle
from io import BufferedRWPair
from pathlib import Path
from typing import NamedTuple

from benchwarden.arrays.hangs import ending_on_hang
from benchwarden.differences.compare import compare_files
from benchwarden.differences.rule import Rule

_LEAST_SECONDS = 600
_BYTES_A_SECOND = 200_000  # slower than any disk, and than text in which every number differs


class Request(NamedTuple):
    base: Path
    head: Path
    name: str
    rule: Rule

    @property
    def most_seconds(self) -> float:
        """By the clock, for a reader that is stuck without using the CPU."""
        size = self.base.stat().st_size + self.head.stat().st_size
        return _LEAST_SECONDS + size / _BYTES_A_SECOND


class ComparingServer:
    def __init__(self, channel: BufferedRWPair):
        self._channel = channel

    def serve(self) -> None:
        while self._channel.peek(1):
            request: Request = pickle.load(self._channel)
            with ending_on_hang(request.base, request.head):
                found = compare_files(*request)
            self._channel.write(found.model_dump_json().encode() + b"\n")
            self._channel.flush()
