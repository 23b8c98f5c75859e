"""A test's `accepted.yml`: the changes that were intended."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

import yaml
from pydantic import TypeAdapter, ValidationError

from benchwarden.definitions.file_names import ACCEPTED_FILE, find_file
from benchwarden.definitions.yaml_file import read_yaml
from benchwarden.result.acceptance import Acceptance
from benchwarden.result.store import write_whole
from benchwarden.tables.text import read_typed

_ENTRIES = TypeAdapter(list[Acceptance])
_HEADER = """\
# Changes that were intended, from `benchwarden accept`. An entry counts only against a base that
# lacks it, and only for what it names. `up_to` is the largest change that it covers.
"""

Sizes = dict[tuple[str, str, str, bool], float]
"""The accepted change by metric, variant, target, and whether it is a mean over targets."""


def read_accepted(folder: Path) -> list[Acceptance]:
    if not (path := find_file(folder, ACCEPTED_FILE)):
        return []
    file = read_yaml(path)
    try:
        return _ENTRIES.validate_python(file.data or [])
    except ValidationError as invalid:
        first = invalid.errors()[0]
        key = next((each for each in reversed(first["loc"]) if isinstance(each, str)), "the file")
        problem = f"{key}: {first['msg']}. Keep to the form that `benchwarden accept` writes."
        raise file.error(problem, *first["loc"]) from None


def new_entries(head: Iterable[Acceptance], base: Sequence[Acceptance]) -> list[Acceptance]:
    """Rewording an entry that the base has does not make it count again."""
    known = [_substance(entry) for entry in base]
    return [entry for entry in head if _substance(entry) not in known]


def accepted_sizes(entries: Iterable[Acceptance]) -> Sizes:
    """Changes that were accepted one after another add up."""
    sizes: Sizes = defaultdict(float)
    for change in (change for entry in entries for change in entry.changes):
        sizes[change.metric, change.variant, change.target, change.averaged] += change.up_to
    return dict(sizes)


def add_entry(folder: Path, entry: Acceptance) -> Path:
    """Appends, so that the user's comments stay."""
    path = find_file(folder, ACCEPTED_FILE) or folder / ACCEPTED_FILE
    before = read_typed(path).rstrip("\n") + "\n\n" if path.exists() else _HEADER
    write_whole(path, before + as_text(entry))
    return path


def as_text(entry: Acceptance) -> str:
    fields = entry.model_dump(exclude_defaults=True)
    return yaml.safe_dump(
        [fields], sort_keys=False, default_flow_style=None, allow_unicode=True, width=200
    )


def _substance(entry: Acceptance) -> Acceptance:
    return entry.model_copy(update={"reason": "", "by": None})
