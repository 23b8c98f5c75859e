"""Files that samples left in the working tree, which must not answer for a later run."""

import json
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from benchwarden.execution.source import WorkingTree, digest
from benchwarden.execution.worker.code_files import is_program
from benchwarden.pipeline.runs.settings import RunContext
from benchwarden.result.store import write_whole


def note_leftovers(run: RunContext, tree: WorkingTree, test: str, new: Collection[str]) -> None:
    """`new` appeared while the samples ran. A new program is rather the user's."""
    if names := [name for name in new if not is_program(name)]:
        times = {name: _written(tree.top / name) for name in names}
        write_whole(_note(run, tree, test), json.dumps(times))


def leftovers(run: RunContext, tree: WorkingTree, test: str) -> list[str]:
    """Those that the user has not removed, touched or added to git since."""
    with suppress(OSError, ValueError, AttributeError):
        times = json.loads(_note(run, tree, test).read_bytes()).items()
        same = (name for name, time in times if time and _written(tree.top / name) == time)
        return [name for name in same if name not in tree.in_git]
    return []


def _note(run: RunContext, tree: WorkingTree, test: str) -> Path:
    return run.cache.state / "leftovers" / f"{digest([str(tree.root), test])[:24]}.json"


def _written(file: Path) -> int | None:
    with suppress(OSError):
        return file.lstat().st_mtime_ns
    return None
