"""Folders in the state folder that runs share: each is made once, and named by its content."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from filelock import BaseFileLock, FileLock

from benchwarden.execution.disk import remove

KINDS = ("bases", "builds", "environments", "snapshots", "workers")


@dataclass(frozen=True)
class Entry:
    """It counts only once it is marked ready, so one that was cut short is made afresh."""

    path: Path

    @property
    def ready_file(self) -> Path:
        return self.beside("ready")

    @property
    def is_ready(self) -> bool:
        return self.ready_file.exists()

    def lock(self) -> BaseFileLock:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        return FileLock(self.beside("lock"))

    def beside(self, suffix: str) -> Path:
        return self.path.with_name(f"{self.path.name}.{suffix}")

    def provide(self, make: Callable[[Path], object]) -> Path:
        with self.lock():
            if not self.is_ready:
                remove(self.path)
                make(self.path)
            self.ready_file.touch()
        return self.path

    def clear(self) -> None:
        for path in (self.ready_file, self.path, self.beside("job")):
            remove(path)


@dataclass(frozen=True)
class Cache:
    state: Path
    run_folder: Path

    def entry(self, kind: str, key: str) -> Entry:
        """Noted as used by the run before it is looked at, so that `prune` leaves it alone."""
        note = self.run_folder / "uses" / kind / key[:24]
        note.parent.mkdir(parents=True, exist_ok=True)
        note.touch()
        return Entry(self.state / kind / note.name)
