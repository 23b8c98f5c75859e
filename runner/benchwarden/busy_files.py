"""Waiting for a file that another program has open, which Windows will not move or remove."""

from __future__ import annotations

import time
from collections.abc import Callable

_IN_USE = (5, 32)
"""Windows's codes for "access denied" and "sharing violation". No other system gives a code."""
_PAUSES = (0.01, 0.05, 0.2, 0.5, 1, 2)


def patiently(action: Callable[..., object], *arguments: object) -> None:
    """A virus scanner or a reader lets go of a file within moments."""
    for pause in (*_PAUSES, None):
        try:
            action(*arguments)
        except PermissionError as error:
            if getattr(error, "winerror", None) not in _IN_USE:
                raise
            if pause is None:
                error.filename = error.filename2 or error.filename
                error.strerror = "it is open in another program, or read-only. Close it"
                raise
            time.sleep(pause)
        else:
            return
