"""A test's `accepted.yml`: the changes that were intended."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from textwrap import indent

import yaml
from pydantic import TypeAdapter, ValidationError

from benchwarden.definitions.file_names import ACCEPTED_FILE, find_file
from benchwarden.definitions.yaml_file import read_yaml
from benchwarden.definitions.yaml_syntax import TextLoader
from benchwarden.result.acceptance import Acceptance
from benchwarden.result.store import write_whole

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
    """The entries that the head adds. An edit or a copy of one of the base's is not new."""
    entries = {_identity(entry): entry for entry in head}
    known = {_identity(entry): entry for entry in base}
    gone = [entry for key, entry in known.items() if key not in entries]
    added = (entry for key, entry in entries.items() if key not in known)
    return [entry for entry in added if not any(_is_an_edit(entry, old) for old in gone)]


def accepted_sizes(entries: Iterable[Acceptance]) -> Sizes:
    """Changes that were accepted one after another add up."""
    sizes: Sizes = defaultdict(float)
    for change in (change for entry in entries for change in entry.changes):
        sizes[change.metric, change.variant, change.target, change.averaged] += change.up_to
    return dict(sizes)


def add_entry(folder: Path, entry: Acceptance) -> Path:
    """Append to the file's text, so that the user's comments and layout stay."""
    path = find_file(folder, ACCEPTED_FILE) or folder / ACCEPTED_FILE
    text = read_yaml(path).text.rstrip("\n") + "\n" if path.exists() else _HEADER
    root, added = yaml.compose(text, TextLoader), as_text(entry)
    start, end = (root.start_mark.index, root.end_mark.index) if root else (len(text), len(text))
    if isinstance(root, yaml.SequenceNode) and not root.flow_style:
        start, added = end, "\n" + indent(added, " " * root.start_mark.column)
    elif root:  # such as [], to which no line can be added
        added = "\n" + "\n".join(map(as_text, [*read_accepted(folder), entry]))
    write_whole(path, text[:start] + added + text[end:])
    return path


def as_text(entry: Acceptance) -> str:
    fields = entry.model_dump(exclude_defaults=True)
    return yaml.safe_dump(
        [fields], sort_keys=False, default_flow_style=None, allow_unicode=True, width=200
    )


def _identity(entry: Acceptance) -> str:
    return entry.model_dump_json(exclude={"reason", "by"})


def _is_an_edit(new: Acceptance, old: Acceptance) -> bool:
    """Entries match by their run. Without one, they match if most other fields agree."""
    if new.run and old.run:
        return new.run == old.run
    parts = ({"reason"}, {"date"}, {"changes", "edits", "base_cannot_run"})
    return sum(new.model_dump(include=each) == old.model_dump(include=each) for each in parts) > 1
