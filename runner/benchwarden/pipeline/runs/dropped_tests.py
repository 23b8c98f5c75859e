"""Finds the base's tests that a change deletes or disables, and the acceptances of that."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from benchwarden.definitions.catalog import DELETES, Dropped, dropped_tests, list_tests, matches
from benchwarden.definitions.files.accepted import new_entries, read_accepted
from benchwarden.definitions.project import Project, load_project
from benchwarden.errors import UserError, within
from benchwarden.execution.snapshots import snapshot_of
from benchwarden.github.placement import placement_in, with_runners
from benchwarden.pipeline.runs.planned_run import other_project, run_folder_and_cache
from benchwarden.pipeline.runs.settings import RunSettings
from benchwarden.result.acceptance import Acceptance


def find_dropped(
    checkout: Project, wanted: Sequence[str], settings: RunSettings, say: Callable[[str], None]
) -> list[Dropped]:
    """The dropped tests that `wanted` covers, on any platform. `settings.id` must be set."""
    if not settings.base or settings.debug:
        return []
    folder, cache = run_folder_and_cache(checkout, settings, say)
    folder.create()
    revision = settings.revision
    root = snapshot_of(checkout.root, revision, cache).root if revision else checkout.root
    try:
        head = load_project(root)
        base = other_project(snapshot_of(checkout.root, settings.base, cache).root, head)
        old = list_tests(base)
        platforms = {settings.platform, *with_runners(checkout.platforms)} - {None, ""}
        found = dropped_tests(
            _named_platforms(old),
            _named_platforms(list_tests(head)),
            sorted(map(str, platforms)) if settings.platform else [""],
        )
        covered = []
        for each in found:
            in_checkout = checkout.root / os.path.relpath(old[each.name], base.root)
            words = tuple(word for word in wanted if _covers(word, each.name, in_checkout))
            if words or not wanted:
                accepted = _accepted(head.tests_folder / each.name, old[each.name])
                covered.append(replace(each, words=words, accepted=accepted))
    except UserError as error:
        raise within(root, error) if revision else error from None
    return covered


def _named_platforms(tests: dict[str, Path]) -> dict[str, list[str]]:
    return {name: placement_in(folder).platforms for name, folder in tests.items()}


def _covers(word: str, name: str, folder: Path) -> bool:
    path = Path(word).resolve()
    return matches(name, word) or folder.resolve().is_relative_to(path) or path.parent == folder


def _accepted(folder: Path, on_base: Path) -> tuple[Acceptance, ...]:
    entries = read_accepted(folder)
    try:
        return tuple(new_entries(entries, read_accepted(on_base)))
    except UserError:
        # The base's file is damaged. Since the base has the test, it accepted no deletion.
        return tuple(entry for entry in entries if DELETES in entry.edits)
