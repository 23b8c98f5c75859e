"""Says that a comparison is still being worked out, since one of large tables can take minutes."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from benchwarden.words import duration

_LONGEST_SILENCE = 60


@contextmanager
def heartbeat(say: Callable[[str], None], first: float = 15) -> Iterator[None]:
    """The first line comes after `first` seconds, and the others ever more rarely."""
    began, ended = time.monotonic(), threading.Event()

    def beat() -> None:
        silence = first
        while not ended.wait(silence):
            say(f"comparing the samples, {duration(time.monotonic() - began)} so far")
            silence = min(2 * silence, _LONGEST_SILENCE)

    (thread := threading.Thread(target=beat, daemon=True)).start()
    try:
        yield
    finally:
        ended.set()
        thread.join()
