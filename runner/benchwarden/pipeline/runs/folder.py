"""A run's folder in the state folder. It admits one driver at a time, with the same options."""

import json
import os
import re
import threading
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from benchwarden.busy_files import patiently
from benchwarden.errors import BenchwardenError, PlatformError, UserError, too_new
from benchwarden.execution.cache import KEY
from benchwarden.execution.lock import Lock
from benchwarden.execution.source import digest
from benchwarden.execution.worker.disk import remove
from benchwarden.execution.worker.system import (
    IGNORES_CASE,
    UNFIT_IN_NAMES,
    interrupt_self,
    kill_leftovers,
)
from benchwarden.result.state import State
from benchwarden.result.store import write_whole
from benchwarden.words import listing

STATE_FORMAT = 1

_MARKER = ".benchwarden-run"
_CONTENT = re.compile(
    r"tests|uses|captured|uncommitted|failed-builds|outdated|resolutions"
    r"|source(\.(content|manifest|ready|unfinished|lock|lock\.lease))?"
    r"|cancel|cancelled|ended(-\d+)?|\.(run\.json|source\.content)\.[0-9a-f]{8}"
)
"""The names that a run makes in its folder, beside run.json, the marker and the lock."""


class AlreadyRunning(BenchwardenError):
    exit_code = State.RUNNING.exit_code


class DamagedRun(PlatformError):
    """Its run.json cannot be read."""


def default_state() -> Path:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("BENCHWARDEN_STATE") or cache / "benchwarden")


def run_id(given: str | None) -> str:
    if given is None:
        return f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{os.urandom(3).hex()}"
    if not re.fullmatch(r"\w[\w.-]{0,199}", given, re.ASCII):
        raise UserError(f"--id '{given}' must be letters, digits, dots, dashes and underscores.")
    return given


def folder_name(name: str) -> str:
    """A name that is safe as one folder, and still differs from all others."""
    return re.sub(rf"^\.|%|{UNFIT_IN_NAMES}", lambda match: f"%{ord(match[0]):02X}", name)


def case_twins(names: Collection[str]) -> set[str]:
    """The names that this system's files would not tell from another, such as `CO` and `Co`."""
    counts = Counter(name.casefold() for name in names if IGNORES_CASE)
    return {name for name in names if counts[name.casefold()] > 1}


def cell_folder(name: str, twins: Collection[str]) -> str:
    """The folder of a variant or a target."""
    return folder_name(name) + (f"%-{digest(name)[:8]}" if name in twins else "")


class RunFolder:
    def __init__(self, path: Path):
        self.path = path
        self.file = path / "run.json"
        self.cancel_request = path / "cancel"
        self._ended = path / "ended"
        self._cancelled = path / "cancelled"
        self.mark = digest(str(path))[:16]
        """The tag on every process that this run's drivers start."""
        self._lock: Lock | None = None

    @property
    def is_ours(self) -> bool:
        """The state folder may hold other people's folders under `runs`."""
        with suppress(OSError, PlatformError):
            if (self.path / _MARKER).is_file():
                return True
            # Version 0.1 left no marker.
            journals = self.path.glob(f"tests/*/journal/driver-{'[0-9]' * 6}-*.jsonl")
            notes = (KEY.fullmatch(note.name) for note in self.path.glob("uses/*/*"))
            return any(journals) or any(notes) or bool(self.read())
        return False

    def create(self) -> None:
        """Create the folder atomically with its marker, so that it never looks like a user's."""
        if self.path.exists():
            return
        draft = self.path.with_name(f".{os.urandom(8).hex()}")
        draft.mkdir(parents=True)
        try:
            (draft / _MARKER).touch()
            patiently(draft.rename, self.path)
        except OSError:
            remove(draft)
            if not self.is_ours:
                raise

    def contents(self) -> list[Path]:
        """The run's own files, in an order in which their removal can safely be interrupted."""
        made = sorted(path for path in self.path.iterdir() if _CONTENT.fullmatch(path.name))
        made.sort(key=lambda path: path in (self._ended, self._cancelled))
        return [*made, self.file, self.path / "lock", self.path / _MARKER]

    @property
    def attempt(self) -> int:
        """The attempt's number. Resuming a run that had ended starts a new attempt."""
        return len(list(self.path.glob("ended-*"))) + 1

    @property
    def has_ended(self) -> bool:
        return self._ended.exists()

    def of_test(self, name: str) -> Path:
        return self.path / "tests" / folder_name(name)

    @property
    def is_over(self) -> bool:
        """Whether it has ended or was cancelled, so that no further leg is expected."""
        return self._ended.exists() or self._cancelled.exists()

    @property
    def last_used(self) -> float:
        notes = filter(Path.exists, (self._ended, self._cancelled, self.file))
        return max((note.stat().st_mtime for note in notes), default=self.path.stat().st_mtime)

    def note_end(self, by_error: bool = False) -> None:
        self._ended.touch()
        if by_error:
            with suppress(OSError):  # the error may be a full disk
                self._ended.write_text(State.ERROR, encoding="utf-8")

    def note_cancel(self) -> None:
        """This also applies to a run that has just ended, whose result may never be read."""
        self._ended.unlink(missing_ok=True)
        self._cancelled.touch()

    def lock(self, even_if_full: bool = False) -> Lock:
        return Lock(self.path / "lock", even_if_full)

    def confirm_claim(self) -> None:
        """End this process if another driver has taken the run over."""
        if lock := self._lock:
            lock.confirm()

    def read(self) -> dict[str, Any]:
        with suppress(ValueError, KeyError, TypeError):
            stored: dict[str, Any] = json.loads(self.file.read_bytes())
            if stored["format"] > STATE_FORMAT:
                # The code under test is not at fault: another runner may have been upgraded first.
                raise PlatformError(str(too_new(self.file)))
            if datetime.fromisoformat(stored["started"]) and stored["is"]["--executor"]:
                return stored
        raise DamagedRun(
            f"{self.file} is damaged, as after a power cut, so the run cannot go on. End its jobs "
            f"with `benchwarden cancel --id {self.path.name}`, and start afresh with another --id."
        )

    @property
    def executor(self) -> str | None:
        """The executor that the run started with, or None if it has not started."""
        return self.read()["is"]["--executor"] if self.file.exists() else None

    @contextmanager
    def claim(self, request: dict[str, Any]) -> Iterator[datetime]:
        """Lock the run, and check that it has the same options as before. Yields its start time."""
        self.create()
        lock = self.lock()
        # `prune` and `cancel` hold the lock for a moment.
        with lock.if_free(within=1) as is_free:
            if not is_free:
                raise AlreadyRunning(f"run '{self.path.name}' is already running.")
            self._lock = lock
            (self.path / _MARKER).touch()
            started = self._check_request(request)
            kill_leftovers(self.mark)
            yield started

    @contextmanager
    def leg(self, retries_crashes: bool) -> Iterator[None]:
        """Mark the claimed run as under way. If it had ended, this may start a new attempt."""
        if self._ended.exists() and (retries_crashes or self._ended.stat().st_size):
            self._ended.rename(self.path / f"ended-{self.attempt}")
        for marker in (self._ended, self._cancelled, self.cancel_request):
            marker.unlink(missing_ok=True)
        self.file.touch()
        try:
            with self._watching_for_cancel():
                yield
        finally:
            kill_leftovers(self.mark)

    def cannot_go_on(self, changed: Iterable[str]) -> UserError:
        return UserError(
            f"run '{self.path.name}' cannot go on. These have changed: {listing(changed)}. "
            "Put them back, or start afresh with another --id."
        )

    def _check_request(self, request: dict[str, Any]) -> datetime:
        if not self.file.exists():
            began = datetime.now(UTC).isoformat(timespec="seconds")
            record = {"format": STATE_FORMAT, "started": began, "is": request}
            write_whole(self.file, json.dumps(record))
        stored = self.read()
        if changed := [name for name, now in request.items() if stored["is"].get(name) != now]:
            raise self.cannot_go_on(changed)
        return datetime.fromisoformat(stored["started"])

    @contextmanager
    def _watching_for_cancel(self) -> Iterator[None]:
        """Watch for the cancel file, which unlike a signal reaches a driver on another node."""
        over = threading.Event()

        def watch() -> None:
            while not over.wait(0.5):
                self.confirm_claim()
                if self.cancel_request.exists():
                    over.set()
                    interrupt_self()

        watcher = threading.Thread(target=watch, daemon=True)
        watcher.start()
        try:
            yield
        finally:
            over.set()
            watcher.join()
