"""Ends a reader's process when a damaged file sends a library into an endless loop."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

LEAST_SECONDS = 10.0
_BYTES_A_SECOND = 1_000_000


@contextmanager
def ending_on_hang(*files: Path) -> Iterator[None]:
    """SIGPROF ends the process if one call into a library takes too much CPU time for these files.

    Python runs a signal's handler only between such calls, and the handler renews the limit. So
    neither load, nor a slow disk, nor a small file that unpacks to many pieces can reach it.
    """
    if sys.platform == "win32":  # it has no timer for CPU time
        yield
        return
    seconds = LEAST_SECONDS + sum(each.stat().st_size for each in files) / _BYTES_A_SECOND

    def renew(*_: object) -> None:
        signal.setitimer(signal.ITIMER_PROF, seconds)

    signal.signal(signal.SIGPROF, signal.SIG_DFL)
    signal.signal(signal.SIGVTALRM, renew)
    signal.siginterrupt(signal.SIGVTALRM, False)
    signal.setitimer(signal.ITIMER_VIRTUAL, LEAST_SECONDS / 20, LEAST_SECONDS / 20)
    renew()
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.setitimer(signal.ITIMER_PROF, 0)
