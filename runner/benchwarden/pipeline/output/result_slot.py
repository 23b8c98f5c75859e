"""Replaces the result in a test's folder without losing an earlier result or a user's file.

Each result lists its files with their checksums. Only a file that still matches is ever removed.
"""

import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from benchwarden.errors import UserError, not_ours
from benchwarden.execution.source import checksum
from benchwarden.execution.worker.disk import remove
from benchwarden.result.model import Result
from benchwarden.result.store import (
    CAPTURE_FOLDER,
    MANIFEST,
    RESULT_FILE,
    SAMPLES_FILE,
    read_results,
    write_whole,
)

EARLIER = "earlier"
"""The folder that keeps earlier results until a result of at least their rank replaces them."""
SET_ASIDE = "set-aside"
"""The folder for files that blocked a new result and may be the user's. It is never cleaned."""

_DRAFT = ".benchwarden-draft-"
_SAMPLES_AND_LOGS = (SAMPLES_FILE, CAPTURE_FOLDER, "logs", "kept", "figures")


class ResultSlot:
    """The folder of one test in `--out`."""

    def __init__(self, path: Path):
        self.path = path

    @property
    def holds_a_full_run(self) -> bool:
        result = _result_in(self.path)
        return bool(result and not result.run.debug)

    def refuse_other_folder(self) -> None:
        if not self.path.exists() or _manifest(self.path) or _result_in(self.path):
            return
        inside = sorted(self.path.iterdir()) if self.path.is_dir() else [self.path]
        if others := [each for each in inside if not each.name.startswith(_DRAFT)]:
            named = self.path / RESULT_FILE if self.path / RESULT_FILE in others else others[0]
            raise not_ours(named)

    @contextmanager
    def replacing(self, result: Result) -> Iterator[Path]:
        """Yield a draft folder, whose files replace the current result when the block ends."""
        self.path.mkdir(parents=True, exist_ok=True)
        for abandoned in self.path.glob(f"{_DRAFT}*"):
            remove(abandoned)
        draft = Path(tempfile.mkdtemp(prefix=_DRAFT, dir=self.path))
        try:
            yield draft
            files = {name: checksum(draft / name) for name in _files(draft)}
            write_whole(draft / MANIFEST, json.dumps(files, indent=1))
            self._move_to_earlier()
            self._install(draft, [MANIFEST, *sorted(files, key=RESULT_FILE.__eq__)])
        except OSError as error:
            error.filename = str(error.filename or draft).replace(str(draft), str(self.path))
            raise
        finally:
            remove(draft)
        self._remove_earlier(_rank(result))

    def _move_to_earlier(self) -> None:
        """Move the current result to `earlier/`, so that it is not mistaken for this run's."""
        if not _manifest(self.path):
            return
        earlier = _unused(self.path / EARLIER)
        write_whole(earlier / MANIFEST, json.dumps(_manifest(self.path), indent=1))
        for name in _own_files(self.path):
            # `os.renames` also removes the folders that it leaves empty.
            os.renames(self.path / name, earlier / name)

    def _install(self, draft: Path, names: list[str]) -> None:
        aside = _unused(self.path / SET_ASIDE)
        if not _manifest(self.path):
            # Version 0.1 wrote no manifest, so these folders may hold a user's files too.
            for name in (*_SAMPLES_AND_LOGS, MANIFEST):
                if os.path.lexists(self.path / name):
                    os.renames(self.path / name, aside / name)
        for name in names:
            if name != MANIFEST and (obstacle := _in_the_way(self.path, Path(name))):
                os.renames(self.path / obstacle, aside / obstacle)
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (draft / name).replace(self.path / name)

    def _remove_earlier(self, rank: int) -> None:
        for folder in (each.parent for each in self.path.glob(f"{EARLIER}/*/{MANIFEST}")):
            if _manifest(folder) and _rank(_result_in(folder)) <= rank:
                for name in [*_own_files(folder), MANIFEST]:
                    (folder / name).unlink()
                    with suppress(OSError):
                        os.removedirs((folder / name).parent)


def _rank(result: Result | None) -> int:
    """A failed build, a cancel or a debug run ranks low, so it never displaces a full result."""
    if result and (result.run.debug or not result.state.has_verdict):
        return 0
    return 1 if result and result.state.is_technical else 2


def _result_in(folder: Path) -> Result | None:
    with suppress(UserError, OSError):
        return read_results(folder / RESULT_FILE)[0]
    return None


def _manifest(folder: Path) -> dict[str, str]:
    with suppress(OSError, ValueError):
        if isinstance(files := json.loads((folder / MANIFEST).read_bytes()), dict):
            return files if RESULT_FILE in files else {}
    return {}


def _own_files(folder: Path) -> list[str]:
    """The unchanged files of the manifest. `result.json` is last, so that it is removed last."""
    listed = _manifest(folder)
    own = [n for n in _files(folder) if n in listed and listed[n] == checksum(folder / n)]
    return sorted(own, key=RESULT_FILE.__eq__)


def _files(folder: Path) -> Iterator[str]:
    """Links are neither followed nor listed, since a result has none."""
    for parent, _, names in os.walk(folder):
        for file in (Path(parent, name) for name in names):
            if not file.is_symlink():
                yield file.relative_to(folder).as_posix()


def _in_the_way(folder: Path, name: Path) -> Path | None:
    for parent in reversed(name.parents[:-1]):
        if (folder / parent).is_symlink() or (folder / parent).is_file():
            return parent
    return name if os.path.lexists(folder / name) else None


def _unused(parent: Path) -> Path:
    return next(each for n in count(1) if not os.path.lexists(each := parent / str(n)))
