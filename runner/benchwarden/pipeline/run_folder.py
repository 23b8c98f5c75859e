"""A run's folder in the state folder: one driver at a time, and always the same run."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from benchwarden.errors import BenchwardenError, UserError
from benchwarden.result.state import State
from benchwarden.words import listing

STATE_FORMAT = 1


class AlreadyRunning(BenchwardenError):
    exit_code = State.RUNNING.exit_code


def default_state() -> Path:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("BENCHWARDEN_STATE") or cache / "benchwarden")


def run_id(given: str | None) -> str:
    if given is None:
        return f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{os.urandom(3).hex()}"
    if not re.fullmatch(r"\w[\w.-]{0,199}", given, re.ASCII):
        raise UserError(f"--id '{given}' must be letters, digits, dots, dashes and underscores.")
    return given


@contextmanager
def claim(folder: Path, identity: dict[str, Any]) -> Iterator[datetime]:
    """Start the run or go on with it; gives the time at which it began."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / "lock").acquire(timeout=0)
    except Timeout:
        raise AlreadyRunning(f"run '{folder.name}' is already running. Wait for it.") from None
    with lock:
        file = folder / "run.json"
        if not file.exists():
            began = datetime.now(UTC).isoformat(timespec="seconds")
            draft = folder / "run.json.tmp"
            draft.write_text(json.dumps({"format": STATE_FORMAT, "started": began, "is": identity}))
            draft.replace(file)
        stored = json.loads(file.read_bytes())
        if stored["format"] > STATE_FORMAT:
            raise UserError(
                "a newer benchwarden wrote this. Upgrade, or choose another --id.", file
            )
        if changed := _differences(stored["is"], identity):
            raise UserError(
                f"run '{folder.name}' cannot go on, since these have changed: {listing(changed)}. "
                "Put them back, or start afresh with another --id."
            )
        yield datetime.fromisoformat(stored["started"])


def _differences(before: dict[str, Any], now: dict[str, Any]) -> list[str]:
    return [name for name in before | now if before.get(name) != now.get(name)]
