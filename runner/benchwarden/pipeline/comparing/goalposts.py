"""What a change does to the test that judges it."""

import difflib
from collections.abc import Callable
from dataclasses import replace
from itertools import islice
from pathlib import Path

from benchwarden.definitions.catalog import is_test_file
from benchwarden.definitions.command import parse_command
from benchwarden.definitions.cutoffs import read_cutoffs
from benchwarden.definitions.definition import Definition
from benchwarden.definitions.file_names import CUTOFFS_FILES, TEST_FILES
from benchwarden.errors import UserError
from benchwarden.execution.snapshots import snapshot_of
from benchwarden.pipeline.driving.grafting import files_at, place_of
from benchwarden.pipeline.driving.workspace import Workspace
from benchwarden.pipeline.judging.verdict import Verdict
from benchwarden.result.comparison import Edit, Goalposts
from benchwarden.result.state import State
from benchwarden.tables.text import read_text
from benchwarden.words import listing

_MOST_EDITS = 50
_MOST_LINES = 200
_LONGEST_LINE = 400
_LARGEST_FILE = 1_000_000


class Edits:
    """The files of the test directory that differ between the base and the head."""

    def __init__(self, head: Workspace, base: str):
        run, test = head.run, head.as_defined
        self._test, self._place = test, place_of(head) or Path()
        self._uncommitted = run.uncommitted[test.name]
        snapshot = snapshot_of(run.checkout, base, run.cache)
        self._old_folder = snapshot.root / self._place
        new = run.inputs[test.name]
        self._old = files_at(snapshot, self._place) if place_of(head) else new
        self._brings_its_own = any(map(test.is_under_test, new))
        self.is_new = not any(map(is_test_file, self._old))
        differing = sorted(name for name in self._old | new if self._old.get(name) != new.get(name))
        self._cutoffs = [name for name in differing if name.lower() in CUTOFFS_FILES]
        self._definition = [name for name in differing if test.shapes_samples(name)]

    def hidden_code(self) -> str | None:
        """Why the base would run the very code of the head, and so could never differ from it."""
        test, keys = self._test, self._test.keys
        command = (keys.command or "").replace(f"{{source}}/{self._place.as_posix()}/", "{test}/")
        names = parse_command(command).names
        is_made = keys.build or keys.install or keys.model or test.scripts
        if is_made or self._brings_its_own or "source" in names or "{test}/.." in command:
            return None
        if "test" not in names and not test.requirements:
            return (
                "nothing in the test leads to a commit's code, so every commit would run the same "
                "program. Name it by {source} in the command, or set `install`."
            )
        edited = [name for name in self._definition if not is_test_file(name)]
        if self.is_new or "test" not in names or not edited:
            return None
        likeliest = max(edited, key=lambda name: name in command)
        return (
            f"the change edits {listing(edited)} in the test directory, which both sides take from "
            f"the head. If that is the code under test, say `under_test: {likeliest}` in test.yml."
        )

    def goalposts(self, decide: Callable[[Definition], Verdict] | None) -> Goalposts | None:
        """`decide` gives the verdict under other cutoffs, if it came to a verdict."""
        if self.is_new:
            return Goalposts(is_new=True)
        if not (names := [*self._cutoffs, *self._definition]):
            return None
        old = self._under_old_cutoffs(decide) if decide and self._cutoffs else None
        return Goalposts(
            edits=[self._edit(name) for name in names[:_MOST_EDITS]],
            old_state=old.state if old else None,
            old_reason=old.reason if old else None,
        )

    def _under_old_cutoffs(self, decide: Callable[[Definition], Verdict]) -> Verdict | None:
        test = self._test
        name = next((name for name in self._old if name.lower() in CUTOFFS_FILES), None)
        known = (test.metrics, test.targets, test.variants)
        try:
            cutoffs = read_cutoffs(self._old_folder / name, *known) if name else None
        except UserError:
            return None
        verdict = decide(replace(test, cutoffs=cutoffs))
        return None if verdict.state is State.SCRIPT_FAILED else verdict

    def _edit(self, name: str) -> Edit:
        path = (self._place / name).as_posix()
        old, new = _lines(self._old_folder / name), _lines(self._test.folder / name)
        diff = "The file is too large to show, or is not text."
        if name in self._uncommitted and name.lower() not in (*TEST_FILES, *CUTOFFS_FILES):
            diff = "The file is not committed, so it is not shown."  # it may hold a secret
        elif old is not None and new is not None:
            lines = difflib.unified_diff(old, new, f"a/{path}", f"b/{path}", lineterm="")
            diff = "\n".join(line[:_LONGEST_LINE] for line in islice(lines, _MOST_LINES))
        return Edit(path=path, kind="cutoffs" if name in self._cutoffs else "definition", diff=diff)


def _lines(file: Path) -> list[str] | None:
    if file.is_symlink():  # it may lead anywhere, and the diff is posted
        return [f"a link to {file.readlink()}"]
    if not file.exists():
        return []
    try:
        return read_text(file).splitlines() if file.stat().st_size <= _LARGEST_FILE else None
    except UserError:
        return None
