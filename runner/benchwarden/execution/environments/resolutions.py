"""When unpinned packages are resolved.

A base that was resolved last month and a head that is resolved today would differ in more than
their files. So commits that are compared get environments that were made together.
"""

import time
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from benchwarden.execution.cache import Cache
from benchwarden.execution.environments.declaration import Declaration
from benchwarden.execution.source import digest
from benchwarden.result.store import write_whole

RESOLVED_FOR_DAYS = 30
_FILE = "resolved.txt"


class Resolution(NamedTuple):
    """For each layer, a text that changes when it is to be resolved anew. It is empty if never."""

    of_kind: str = ""
    of_pip: str = ""


def resolution_of(own: Declaration, compared: Sequence[Declaration], cache: Cache) -> Resolution:
    """`compared` are the declarations of the commits that the run compares, the head's first."""
    compared = compared or [own]
    of_kind = "" if own.kind.is_locked else _time_of([d.contents for d in compared], cache)
    return Resolution(of_kind, _time_of([d.contents | d.dependencies for d in compared], cache))


def _time_of(dependencies: Sequence[frozenset[str]], cache: Cache) -> str:
    """When these were resolved together. A run keeps its answer, however long it takes."""
    of_run = cache.run_folder / "resolutions" / _key(dependencies)
    with suppress(OSError, ValueError):
        return repr(float(of_run.read_bytes()))
    now = time.time()
    if (resolved := _stored_or(now, dependencies, cache)) == now:
        _stored_or(now, dependencies[:1], cache)  # so that the head's environment also serves alone
    write_whole(of_run, repr(resolved))
    return repr(resolved)


def _stored_or(now: float, dependencies: Sequence[frozenset[str]], cache: Cache) -> float:
    entry, resolved = cache.entry("pins", _key(dependencies)), 0.0
    with entry.lock():
        with suppress(OSError, ValueError):
            resolved = float((entry.path / _FILE).read_bytes())
        if now - resolved > RESOLVED_FOR_DAYS * 24 * 3600:
            write_whole(entry.path / _FILE, repr(resolved := now))
        entry.mark_ready()
    return resolved


def _key(dependencies: Sequence[frozenset[str]]) -> str:
    return digest(sorted(map(sorted, set(dependencies))))
