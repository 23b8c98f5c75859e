"""Finds the files that a sample wrote, and stores those that its test compares."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path

from benchwarden.execution.worker.content_store import ContentStore
from benchwarden.execution.worker.journal import Record
from benchwarden.execution.worker.output import hides_a_secret
from benchwarden.execution.worker.secrets import Secrets
from benchwarden.execution.worker.withheld import LARGEST_SEARCHED, may_hide_a_secret
from benchwarden.file_patterns import matches

MAX_FILES = 10_000


def own_files(
    folder: Path,
    patterns: Sequence[str],
    made_in: Sequence[Path],
    written: Collection[Path] | None,
    secrets: Secrets,
) -> dict[str, Path]:
    """The files that match, by name.

    A link counts only if it leads into `made_in`. In a copy of the repository, only the files
    that the sample has `written` count.
    """
    found = {}
    for file in _files_in(folder):
        # wget names a file after its URL, with any token in it.
        name = secrets.mask_bytes(os.fsencode(file.relative_to(folder).as_posix())).decode(
            errors="backslashreplace"
        )
        if (written is None or file in written) and any(matches(p, name) for p in patterns):
            real = Path(os.path.realpath(file))
            if real.is_file() and any(map(real.is_relative_to, made_in)):
                found[name] = real
    return found


def stored_files(found: Mapping[str, Path], store: ContentStore, secrets: Secrets) -> Record:
    """The part of a sample's record that has each file's checksum by its name, or a problem."""
    if len(found) > MAX_FILES:
        return {"problem": f"`files` matches {len(found):,} of its files, and takes {MAX_FILES:,}"}
    if locked := next((name for name in found if not os.access(found[name], os.R_OK)), None):
        return {"problem": f"it left {locked} without the permission to read it"}
    checksums, withheld = {}, []
    for name in sorted(found):
        checksums[name] = store.put(found[name], secrets)
        stored = store.path_of(checksums[name])
        is_searched = secrets.longest and stored.stat().st_size <= LARGEST_SEARCHED
        if is_searched and hides_a_secret(stored.read_bytes(), secrets):
            stored.unlink(missing_ok=True)
            return {"problem": f"{name} holds a secret in a form that cannot be masked"}
        if may_hide_a_secret(stored, secrets):
            withheld.append(checksums[name])
    return {"files": checksums} | ({"withheld": withheld} if withheld else {})


def _files_in(folder: Path) -> Iterator[Path]:
    for parent, _, names in os.walk(folder):
        yield from (Path(parent, name) for name in names)
