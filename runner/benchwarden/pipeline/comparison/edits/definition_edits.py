"""The edits that a change makes to the test that judges it, and which can change its samples."""

import difflib
import json
import re
import shlex
import tomllib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import islice
from pathlib import Path, PurePosixPath

import yaml

from benchwarden.definitions.catalog import list_tests
from benchwarden.definitions.command import parse_command
from benchwarden.definitions.definition import Definition
from benchwarden.definitions.file_names import CUTOFFS_FILES, REFERENCES, TEST_FILES
from benchwarden.definitions.files.accepted import accepted_sizes, new_entries, read_accepted
from benchwarden.definitions.files.scripts import Stage
from benchwarden.definitions.project import Project
from benchwarden.definitions.schema import INHERITED
from benchwarden.errors import UserError
from benchwarden.pipeline.comparison.edits.base_rules import (
    code_of,
    overruled,
    under_base_rules,
    unjudged,
)
from benchwarden.pipeline.comparison.edits.root_dependencies import unjudged_dependencies
from benchwarden.pipeline.engine.other_commit import OtherCommit, place_of, swapped_data
from benchwarden.pipeline.planners.sampling import is_sampled_by_count
from benchwarden.pipeline.records.journal_state import JournalState
from benchwarden.pipeline.runs.settings import RunContext
from benchwarden.result.acceptance import Acceptance
from benchwarden.result.comparison import DefinitionEdits, Edit
from benchwarden.tables.text import read_text
from benchwarden.words import listing

_MOST_EDITS = 50
_MOST_LINES = 200
_LONGEST_LINE = 400
_LARGEST_FILE = 1_000_000
_SHAPING_SETTINGS = {*INHERITED, "shell", "env", "data"}
_PROSE = (".md", ".rst")
_PARSERS: dict[str, Callable[[str], object]] = {
    ".json": json.loads,
    ".toml": tomllib.loads,
    **dict.fromkeys((".yml", ".yaml"), lambda text: yaml.load(text, yaml.BaseLoader)),
}
# A comment needs a space after `#`, since `#define` and `#include` are code.
_COMMENT = re.compile(r"\s*(#+(\s.*)?)?")


class EditedTest:
    """The differences between the head's test and the base's version of it."""

    def __init__(self, base: OtherCommit):
        run, test = base.head.run, base.head.as_defined
        self._test, self._place = test, place_of(base.head) or Path()
        self._commit, self._old_folder = base, base.folder
        self._uncommitted = run.uncommitted[test.name]
        old_files, new = base.files, run.inputs[test.name]
        self.is_new = not base.has_test
        differing = sorted(name for name in old_files | new if old_files.get(name) != new.get(name))
        self._cutoffs = [name for name in differing if name.lower() in CUTOFFS_FILES]
        self._definition = [name for name in differing if test.shapes_samples(name)]
        edited = filter(test.is_reference, differing)
        self.references = {name.removeprefix(f"{REFERENCES}/") for name in edited if name in new}
        """The references that the change adds or edits."""
        self._settings = list(_settings_edit(run.project, base.project))
        self.edits_the_test = bool(self._definition or self._settings)
        self.sets_cutoffs = bool(self._cutoffs)

        old = self._base = base.test or (None if self._definition or self._cutoffs else test)
        self._unjudged = list(unjudged(test, old)) if old else []
        if not (old or self.is_new):
            self._unjudged = ["edits a test whose version on the base cannot be read"]
        self._unjudged += _swapped_in_place(run, test, old) if old else []
        self._dependencies = list(unjudged_dependencies(base))
        self._own_files = [name for name in self._definition if name not in base.requirements]
        self.of_inputs = list(edited_inputs(test, old, self._own_files)) if old else []
        """The edited programs and input files of the test directory."""
        self.of_sampling = [*edited_calls(test, old), *self.of_inputs] if old else []
        """All edited parts that may change the samples of the targets that the base has."""
        if self.of_sampling and not self.with_own_command:
            self._unjudged.append(f"edits {listing(self.of_sampling)}, and what its scripts do")

        rate = run.project.false_alarm(test.keys)
        self.false_alarm = max(rate, base.project.false_alarm(old.keys) if old else 0)
        before = self._accepted_before(base.project)
        self.accepted = new_entries(read_accepted(test.folder), before)
        judged = under_base_rules(test, old) if old else test
        self.judged = replace(judged, accepted=accepted_sizes(self.accepted))
        """The head's test under the base's rules, with what was accepted since."""

    def _accepted_before(self, project: Project) -> list[Acceptance]:
        entries: list[Acceptance] = []
        # A test that was renamed or copied brings the entries of another.
        others = list_tests(project).values() if self.is_new else ()
        for folder in others:
            with suppress(UserError):
                entries += read_accepted(folder)
        try:
            return entries + (read_accepted(self._old_folder) if self._old_folder.is_dir() else [])
        except UserError:
            # A damaged file must not make all that it ever accepted count again.
            return read_accepted(self._test.folder)

    @cached_property
    def with_own_command(self) -> Definition | None:
        """The head's targets and metrics with the base's command. None if the sampling is equal."""
        own = self._commit.with_own_command() if self.of_sampling or self._own_files else None
        return own if own and is_sampled_by_count(own) == is_sampled_by_count(self._test) else None

    def summary(self, head: JournalState) -> DefinitionEdits | None:
        if self.is_new:
            return DefinitionEdits(is_new=True, unjudged=self._dependencies)
        unjudged = [*self._unjudged, *self._widened_allowance(head), *self._dependencies]
        if not (self._shown or unjudged):
            return None
        rules = list(overruled(self._test, self.judged))
        if self._cutoffs and self.judged.base and self.judged.base.cutoffs:
            rules.append("the cutoffs")
        return DefinitionEdits(edits=self._shown, unjudged=unjudged, overruled=rules)

    @cached_property
    def _shown(self) -> list[Edit]:
        names = [*self._cutoffs, *self._definition]
        return [*map(self._edit, names[:_MOST_EDITS]), *self._settings]

    def _widened_allowance(self, head: JournalState) -> Iterator[str]:
        """Report a wider `allowed_failed_samples`, but only if the run needs it."""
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


def _swapped_in_place(run: RunContext, head: Definition, base: Definition) -> Iterator[str]:
    """If one path stands for both versions of some data, at most one of them can be run."""
    paths = run.data_in_place(head)
    for name in swapped_data(head, base):
        if name in paths and paths[name] == run.data_in_place(base).get(name):
            yield f"swaps the data {name}, whose path on this machine stays the same"


def _settings_edit(head: Project, base: Project) -> Iterator[Edit]:
    """Only the keys are shown, as values may be secret."""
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


def edited_calls(head: Definition, base: Definition) -> Iterator[str]:
    """The edits of the command and of what is filled into it, in words."""
    if _words(head.keys.command) != _words(base.keys.command):
        yield "the command"
    if _words(head.keys.prepare) != _words(base.keys.prepare):
        yield "`prepare`"
    yield from (f"the data {name}" for name in swapped_data(head, base))
    used = parse_command(head.commands).names
    for old, new in ((base.targets, head.targets), (base.variants, head.variants)):
        for name in filter(new.__contains__, old):
            keys = used.union(old[name]) if head.scripts else used
            if any(old[name].get(key) != new[name].get(key) for key in keys):
                yield f"the parameters of {name}"


def edited_inputs(head: Definition, base: Definition, files: Iterable[str]) -> Iterator[str]:
    """The programs and inputs among the files, unless only comments or layout changed."""
    judged_elsewhere = {*_read_by_benchwarden(head), *_read_by_benchwarden(base)}
    parts = ((head.targets, base.targets), (head.variants, base.variants))
    has_grown = any(new.keys() - old.keys() for new, old in (*parts, (head.metrics, base.metrics)))
    for name in files:
        old, new = base.folder / name, head.folder / name
        if name in judged_elsewhere or old.suffix.lower() in _PROSE:
            continue
        if not old.exists() and has_grown:  # it is taken to belong to what was added
            continue
        if (content := _content(old)) is None or content != _content(new):
            yield name


def _read_by_benchwarden(test: Definition) -> Iterator[str]:
    """The files whose edits show in the parsed definition, or fall under the base's rules."""
    keys = test.keys
    yield test.file.path.name
    yield from (script.name for script in test.scripts if script.number >= Stage.SUBMIT)
    measures = (m.measure.name for m in test.metrics.values() if m.measure)
    named = (keys.targets, keys.variants, keys.expected_failures)
    for name in (*named, *(each.rpartition(":")[0] for each in measures)):
        if isinstance(name, str) and name not in test.commands:
            yield PurePosixPath(name).as_posix()


def _words(command: str | None) -> list[list[str]]:
    lines = (command or "").replace("\\\n", "").splitlines()
    try:
        words = [shlex.split(line, posix=False) for line in lines if not _COMMENT.fullmatch(line)]
    except ValueError:  # a quotation that spans lines
        return [lines]
    return [each[: each.index("#")] if "#" in each else each for each in words]


def _content(file: Path) -> object:
    """The content without comments and layout, if its format is known. None if unreadable."""
    suffix = file.suffix.lower()
    with suppress(OSError, UserError, ValueError, RecursionError, yaml.YAMLError):
        if file.stat().st_size > _LARGEST_FILE:
            return None
        if suffix in (".py", ".sh", ".r"):
            return code_of(file)
        text = read_text(file)
        if suffix in _PARSERS:
            return repr(_PARSERS[suffix](text))
        return [line.rstrip() for line in text.splitlines() if not _COMMENT.fullmatch(line)]
    return None
