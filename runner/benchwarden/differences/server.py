"""The process in which files are compared. It prints one line of JSON for each request.

The libraries of the array formats are written in C, and a damaged file can crash or hang them.
"""

import pickle
import signal
import sys
from pathlib import Path
from typing import NamedTuple

from benchwarden.differences.compare import compare_files
from benchwarden.differences.rule import Rule

_LEAST_SECONDS = 600
_BYTES_A_SECOND = 200_000  # slower than any disk, and than text in which every number differs


class Request(NamedTuple):
    base: Path
    head: Path
    name: str
    rule: Rule


def serve() -> None:
    for request in pickle.loads(Path(sys.argv[-1]).read_bytes()):
        size = request.base.stat().st_size + request.head.stat().st_size
        signal.alarm(_LEAST_SECONDS + size // _BYTES_A_SECOND)
        print(compare_files(*request).model_dump_json(), flush=True)
