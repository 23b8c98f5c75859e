"""The process in which files are compared. It answers each request with a line of JSON.

The libraries of the array formats are written in C, and a damaged file can crash or hang them.
"""

from pathlib import Path
from typing import NamedTuple

from benchwarden.arrays.hangs import ending_on_hang
from benchwarden.arrays.reader_server import ReaderServer
from benchwarden.differences.compare import Compared, compare_files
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


class ComparingServer(ReaderServer[Request]):
    def answer(self, request: Request) -> Compared:
        with ending_on_hang(request.base, request.head):
            return compare_files(*request)
