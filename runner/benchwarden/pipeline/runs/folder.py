"""A run's folder in the state folder: one driver at a time, and always the same run."""

import json
import os
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from filelock import BaseFileLock, FileLock, Timeout

from benchwarden.definitions.project import ExecutorName
from benchwarden.errors import BenchwardenError, PlatformError, UserError, too_new
from benchwarden.execution.posix import interrupt_self, kill_leftovers
from benchwarden.execution.source import digest
from benchwarden.result.state import State
from benchwarden.result.store import write_whole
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


class RunFolder:
    def __init__(self, path: Path):
        self.path = path
        self.file = path / "run.json"
        self.cancel_request = path / "cancel"
        self._ended = path / "ended"
        self._cancelled = path / "cancelled"
        self.mark = digest(str(path))[:16]
        """On the processes that its drivers start."""

    @property
    def attempt(self) -> int:
        """Going on with a run that had ended by itself is a new attempt, which retries failures."""
        return len(list(self.path.glob("ended-*"))) + 1

    @property
    def is_over(self) -> bool:
        """It has ended or was cancelled, so no next leg is expected."""
        return self._ended.exists() or self._cancelled.exists()

    @property
    def last_used(self) -> float:
        notes = filter(Path.exists, (self._ended, self._cancelled, self.file))
        return max((note.stat().st_mtime for note in notes), default=self.path.stat().st_mtime)

    def note_end(self) -> None:
        self._ended.touch()

    def note_cancel(self) -> None:
        """Also of a run that had just ended: whoever cancels it may never see how."""
        self._ended.unlink(missing_ok=True)
        self._cancelled.touch()

    def lock(self) -> BaseFileLock:
        return FileLock(self.path / "lock")

    def read(self) -> dict[str, Any]:
        stored: dict[str, Any] = json.loads(self.file.read_bytes())
        if stored["format"] > STATE_FORMAT:
            # No fault of the code under test, as when one runner is upgraded before another.
            raise PlatformError(str(too_new(self.file)))
        return stored

    @property
    def executor(self) -> ExecutorName | None:
        """The one that it began with; None before that."""
        return self.read()["is"]["--executor"] if self.file.exists() else None

    @contextmanager
    def claim(self, identity: dict[str, Any]) -> Iterator[datetime]:
        """Start the run or go on with it; gives the time at which it began."""
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            # `prune` and `cancel` hold it for a moment.
            lock = self.lock().acquire(timeout=1)
        except Timeout:
            raise AlreadyRunning(f"run '{self.path.name}' is already running.") from None
        with lock:
            started = self._check_identity(identity)
            if self._ended.exists():
                self._ended.rename(self.path / f"ended-{self.attempt}")
            self._cancelled.unlink(missing_ok=True)
            self.cancel_request.unlink(missing_ok=True)
            self.file.touch()
            kill_leftovers(self.mark)
            with self._obeying_cancel():
                yield started

    def _check_identity(self, identity: dict[str, Any]) -> datetime:
        if not self.file.exists():
            began = datetime.now(UTC).isoformat(timespec="seconds")
            write_whole(
                self.file, json.dumps({"format": STATE_FORMAT, "started": began, "is": identity})
            )
        stored = self.read()
        if changed := _differences(stored["is"], identity):
            raise UserError(
                f"run '{self.path.name}' cannot go on. These have changed: {listing(changed)}. "
                "Put them back, or start afresh with another --id."
            )
        return datetime.fromisoformat(stored["started"])

    @contextmanager
    def _obeying_cancel(self) -> Iterator[None]:
        """A file, unlike a signal, reaches a driver on another login node."""
        over = threading.Event()

        def watch() -> None:
            while not over.wait(0.5):
                if self.cancel_request.exists():
                    over.set()
                    interrupt_self()

        threading.Thread(target=watch, daemon=True).start()
        try:
            yield
        finally:
            over.set()


def _differences(before: dict[str, Any], now: dict[str, Any]) -> list[str]:
    return [name for name in before | now if before.get(name) != now.get(name)]
