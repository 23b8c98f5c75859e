"""Replaces the result in a test's folder without losing an earlier result or a user's file.

Each result lists its files with their checksums. Only a file that still matches is ever removed.
A slot is the folder of one test in `--out`.
"""

import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from benchwarden.busy_files import patiently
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


def refuse_other_folder(slot: Path) -> None:
    if not slot.exists() or _manifest(slot) or result_in(slot):
        return
    inside = sorted(slot.iterdir()) if slot.is_dir() else [slot]
    if others := [each for each in inside if not each.name.startswith(_DRAFT)]:
        named = slot / RESULT_FILE if slot / RESULT_FILE in others else others[0]
        raise not_ours(named)


@contextmanager
def replacing(slot: Path, result: Result) -> Iterator[Path]:
    """Yield a draft folder, whose files replace the current result when the block ends."""
    slot.mkdir(parents=True, exist_ok=True)
    for abandoned in slot.glob(f"{_DRAFT}*"):
        remove(abandoned)
    draft = Path(tempfile.mkdtemp(prefix=_DRAFT, dir=slot))
    try:
        yield draft
        files = {name: checksum(draft / name) for name in _files(draft)}
        write_whole(draft / MANIFEST, json.dumps(files, indent=1))
        _move_to_earlier(slot)
        _install(slot, draft, [MANIFEST, *sorted(files, key=RESULT_FILE.__eq__)])
    except OSError as error:
        error.filename = str(error.filename or draft).replace(str(draft), str(slot))
        raise
    finally:
        remove(draft)
    _remove_earlier(slot, _rank(result))


def _move_to_earlier(slot: Path) -> None:
    """Move the current result to `earlier/`, so that it is not mistaken for this run's."""
    if not _manifest(slot):
        return
    earlier = _unused(slot / EARLIER)
    write_whole(earlier / MANIFEST, json.dumps(_manifest(slot), indent=1))
    for name in _own_files(slot):
        # `os.renames` also removes the folders that it leaves empty.
        patiently(os.renames, slot / name, earlier / name)


def _install(slot: Path, draft: Path, names: list[str]) -> None:
    aside = _unused(slot / SET_ASIDE)
    if not _manifest(slot):
        # Version 0.1 wrote no manifest, so these folders may hold a user's files too.
        for name in (*_SAMPLES_AND_LOGS, MANIFEST):
            if os.path.lexists(slot / name):
                patiently(os.renames, slot / name, aside / name)
    for name in names:
        if name != MANIFEST and (obstacle := _in_the_way(slot, Path(name))):
            patiently(os.renames, slot / obstacle, aside / obstacle)
        (slot / name).parent.mkdir(parents=True, exist_ok=True)
        patiently((draft / name).replace, slot / name)


def _remove_earlier(slot: Path, rank: int) -> None:
    for folder in (each.parent for each in slot.glob(f"{EARLIER}/*/{MANIFEST}")):
        if _manifest(folder) and _rank(result_in(folder)) <= rank:
            for name in [*_own_files(folder), MANIFEST]:
                remove(folder / name)
                with suppress(OSError):
                    os.removedirs((folder / name).parent)


def _rank(result: Result | None) -> int:
    """A failed build, a cancel or a run of a part ranks below a full result, which stays."""
    if result and (result.run.why_not_whole or not result.state.has_verdict):
        return 0
    return 1 if result and result.state.is_technical else 2


def result_in(folder: Path) -> Result | None:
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
