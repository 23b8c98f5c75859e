"""What a change does to the test that judges it."""

import difflib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

from benchwarden.definitions.accepted import accepted_sizes, new_entries, read_accepted
from benchwarden.definitions.catalog import is_test_file, list_tests
from benchwarden.definitions.command import parse_command
from benchwarden.definitions.definition import Definition
from benchwarden.definitions.file_names import CUTOFFS_FILES, TEST_FILES
from benchwarden.definitions.loading import read_definition
from benchwarden.definitions.project import Project, load_project
from benchwarden.errors import UserError
from benchwarden.execution.snapshots import snapshot_of
from benchwarden.execution.source import Snapshot
from benchwarden.pipeline.comparing.base_rules import overruled, under_base_rules, unjudged
from benchwarden.pipeline.driving.grafting import files_at, place_of
from benchwarden.pipeline.driving.workspace import Workspace
from benchwarden.pipeline.planners.sampling import is_sampled_by_count
from benchwarden.pipeline.records.ledger import Ledger
from benchwarden.result.acceptance import Acceptance
from benchwarden.result.comparison import Edit, Goalposts
from benchwarden.tables.text import read_text
from benchwarden.words import listing

_MOST_EDITS = 50
_MOST_LINES = 200
_LONGEST_LINE = 400
_LARGEST_FILE = 1_000_000
_SHAPING_SETTINGS = {"build", "install", "python", "env", "data"}


class Edits:
    """The head's test against the base's version of it."""

    def __init__(self, head: Workspace, base: str):
        run, test = head.run, head.as_defined
        self._test, self._place = test, place_of(head) or Path()
        self._uncommitted = run.uncommitted[test.name]
        snapshot = snapshot_of(run.checkout, base, run.cache)
        project = _project_at(snapshot, run.project)
        # The change may have moved the tests' folder.
        self._old_folder = list_tests(project).get(test.name, snapshot.root / self._place)
        new = run.inputs[test.name]
        old_place = self._old_folder.relative_to(snapshot.root)
        self._old = files_at(snapshot, old_place) if place_of(head) else new
        self._brings_its_own = any(map(test.is_under_test, new))
        self.is_new = not any(map(is_test_file, self._old))
        differing = sorted(name for name in self._old | new if self._old.get(name) != new.get(name))
        self._cutoffs = [name for name in differing if name.lower() in CUTOFFS_FILES]
        self._definition = [name for name in differing if test.shapes_samples(name)]
        self._settings = list(_settings_edit(run.project, project))
        self.edits_the_test = bool(self._definition or self._settings)
        self.sets_cutoffs = bool(self._cutoffs)

        self._unjudged: list[str] = []
        self._base = self._read_base(project) if place_of(head) else test
        old = self._base
        rates = [run.project.false_alarm(test.keys), project.false_alarm(old.keys) if old else 0]
        self.false_alarm = max(rates)
        self.accepted = new_entries(read_accepted(test.folder), self._accepted_before(project))
        judged = under_base_rules(test, old) if old else test
        self.judged = replace(judged, accepted=accepted_sizes(self.accepted))
        """The head's test under the base's rules, with what was accepted since."""

    def _read_base(self, project: Project) -> Definition | None:
        if self.is_new:
            return None
        try:
            old = read_definition(project, self._test.name, self._old_folder)
            self._unjudged = list(unjudged(self._test, old))
        except UserError:
            if not (self._definition or self._cutoffs):
                return self._test
            self._unjudged = ["edits a test whose version on the base cannot be read"]
            return None
        return old

    def _accepted_before(self, project: Project) -> list[Acceptance]:
        entries: list[Acceptance] = []
        # A test that was renamed or copied brings the entries of another.
        for folder in list_tests(project).values() if self.is_new else ():
            with suppress(UserError):
                entries += read_accepted(folder)
        try:
            return entries + (read_accepted(self._old_folder) if self._old_folder.is_dir() else [])
        except UserError:
            # A damaged file must not make all that it ever accepted count again.
            return read_accepted(self._test.folder)

    def with_own_command(self) -> Definition | None:
        """The head's targets and metrics, sampled as the base does it; None if that is the same."""
        old, test = self._base, self._test
        if not old or not (self._definition or old.inherited != test.inherited):
            return None
        how = {
            key: getattr(old.keys, key) for key in ("command", "build", "install", "python", "env")
        }
        own = replace(
            test,
            folder=old.folder,
            keys=test.keys.model_copy(update=how),
            targets={name: old.targets.get(name, given) for name, given in test.targets.items()},
            variants={name: old.variants.get(name, given) for name, given in test.variants.items()},
            scripts=old.scripts,
            requirements=old.requirements,
        )
        return own if is_sampled_by_count(own) == is_sampled_by_count(test) else None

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

    def goalposts(self, head: Ledger) -> Goalposts | None:
        if self.is_new:
            return Goalposts(is_new=True)
        names, unjudged = (
            [*self._cutoffs, *self._definition],
            [*self._unjudged, *self._excuses(head)],
        )
        if not (names or unjudged or self._settings):
            return None
        return Goalposts(
            edits=[*map(self._edit, names[:_MOST_EDITS]), *self._settings],
            unjudged=unjudged,
            overruled=[
                *overruled(self._test, self.judged),
                *["the cutoffs"]
                * bool(self._cutoffs and self.judged.base and self.judged.base.cutoffs),
            ],
        )

    def _excuses(self, head: Ledger) -> Iterator[str]:
        """A wider `allowed_failed_samples` matters only if the run needs it."""
        if self._base:
            old, new = (each.keys.allowed_failed_samples for each in (self._base, self._test))
            planned = len(head.planned)
            if old.count_of(planned) < head.failed.total() <= new.count_of(planned):
                yield f"raises allowed_failed_samples from {old} to {new}, and needs that"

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


def _project_at(snapshot: Snapshot, head: Project) -> Project:
    try:
        return load_project(snapshot.root)
    except UserError:
        return replace(head, root=snapshot.root)


def _settings_edit(head: Project, base: Project) -> Iterator[Edit]:
    """Both sides run with the head's settings. Only the keys are shown, as values may be secret."""
    old, new = (each.settings.model_dump(include=_SHAPING_SETTINGS) for each in (base, head))
    if keys := [key for key in new if new[key] != old[key]]:
        path = head.file.path.relative_to(head.root).as_posix()
        yield Edit(path=path, kind="definition", diff=f"The change edits {listing(keys)}.")


def _lines(file: Path) -> list[str] | None:
    if file.is_symlink():  # it may lead anywhere, and the diff is posted
        return [f"a link to {file.readlink()}"]
    if not file.exists():
        return []
    try:
        return read_text(file).splitlines() if file.stat().st_size <= _LARGEST_FILE else None
    except UserError:
        return None
