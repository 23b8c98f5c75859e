"""The results that a command is given."""

from collections.abc import Iterable
from pathlib import Path

from benchwarden.result.model import Result
from benchwarden.result.store import read_results, result_files


def stored_results(paths: Iterable[Path]) -> dict[Path, Result]:
    """By its file, each result in a run's folder, a test's folder or a `result.json`."""
    found: dict[Path, Result] = {}
    for path in paths:
        results = read_results(path)
        files = [path] if path.is_file() else result_files(path)
        found |= zip((file.parent.resolve() / file.name for file in files), results, strict=True)
    return found
