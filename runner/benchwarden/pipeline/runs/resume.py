"""Lets a run resume only if each test's inputs are the same as for its earlier samples."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path

from pydantic import BaseModel, ValidationError

from benchwarden.busy_files import patiently
from benchwarden.definitions.definition import Definition
from benchwarden.errors import PlatformError
from benchwarden.execution.source import WorkingTree
from benchwarden.execution.worker.disk import remove
from benchwarden.pipeline.records.journal_state import JournalState
from benchwarden.pipeline.runs.cancel import cancel_jobs
from benchwarden.pipeline.runs.fingerprints import take_fingerprint, untracked_files
from benchwarden.pipeline.runs.settings import Purpose, RunContext
from benchwarden.pipeline.runs.upgrade import fingerprint_in
from benchwarden.pipeline.verdicts.verdict import Verdict
from benchwarden.result.fingerprint import Fingerprint
from benchwarden.result.state import State
from benchwarden.result.store import write_whole
from benchwarden.words import listing

_FILE = "inputs.json"
_MOST_RESTARTS = 2
"""The limit on restarts within one attempt. More suggest that the run can never finish."""


class _StoredInputs(BaseModel):
    fingerprint: Fingerprint
    changed: list[str] = []
    """Why the test last started over."""
    restarts: int = 0


class InputTracker:
    """The fingerprints that a run's tests began with. Use it while the run is locked."""

    def __init__(self, run: RunContext, tests: Sequence[Definition], say: Callable[[str], None]):
        self._run, self._tests, self._say = run, tests, say
        self._records: dict[str, _StoredInputs] = {}
        self._had_ended = run.folder.has_ended
        """Whether the run had ended before this leg."""

    def check(self) -> None:
        """Refuse the run if inputs have changed, or start those tests over.

        On GitHub nobody can choose another id, so there a test always starts over.
        """
        run, now = self._run, self._run.fingerprints
        now |= {test.name: take_fingerprint(test, run) for test in self._tests}
        stored = {test.name: self._read(test) for test in self._tests}
        changed, loses_work = dict[str, list[str]](), False
        for test in self._tests:
            if (old := stored[test.name]) and old.fingerprint.differences(now[test.name]):
                has_work, is_over = self._progress_of(test)
                changed[test.name] = old.fingerprint.differences(now[test.name], not is_over)
                loses_work |= has_work and bool(changed[test.name])
        if loses_work and not run.settings.workflow:
            raise run.folder.cannot_go_on(dict.fromkeys(chain.from_iterable(changed.values())))
        for name, record in stored.items():
            if record and changed.get(name):
                record = self._start_over(name, record, now[name], changed[name])
                self._say(
                    f"{name} starts over, since these have changed: {listing(changed[name])}."
                )
            elif not record or record.fingerprint.is_partial:
                record = _StoredInputs(fingerprint=now[name])
            else:
                record.fingerprint = now[name].with_parts_of(record.fingerprint)
            self._write(name, record)

    def checked(self, verdict: Verdict, name: str, ran_anything: bool) -> Verdict:
        """The verdict, unless the test's inputs changed meanwhile. A restart or repeat is noted."""
        if verdict.state.is_technical:
            return verdict
        run, record = self._run, self._records[name]
        test = next(test for test in self._tests if test.name == name)
        before = record.fingerprint
        # A build may install programs.
        watched = before.only("data") if self._builds else before.only("data", "programs")
        if changed := watched.differences(take_fingerprint(test, run), under_way=True):
            return Verdict(
                State.INCONCLUSIVE,
                f"These changed while the test ran, so its samples may not belong together: "
                f"{listing(changed)}. Run it again, and let no sample write there.",
            )
        if self._had_ended and not ran_anything and run.settings.purpose is not Purpose.CALIBRATION:
            day = f"{run.info.started:%Y-%m-%d}"
            note = f"This repeats the verdict of the run of {day}; nothing ran."
        elif record.changed:
            note = f"The test started over, since these had changed: {listing(record.changed)}."
        else:
            return verdict
        return replace(verdict, reason=f"{verdict.reason} {note}")

    def note_products(self, used_working_tree: bool) -> None:
        """Record what the leg's builds and samples made, so that it does not count as an edit."""
        run = self._run
        if self._builds and used_working_tree and isinstance(run.source, WorkingTree):
            run = replace(run, untracked=untracked_files(run.source, self._tests))
        for test in (each for each in self._tests if self._builds or each.keys.data):
            record, now = self._records[test.name], take_fingerprint(test, run)
            before, data = record.fingerprint, now.only("data")
            if self._builds:
                record.fingerprint = before.with_parts_of(now.only("code", "programs"))
            # Programs put an index or a cache beside their data.
            if not before.differences(data, under_way=True):
                data.incidental = [*data.incidental, *(data.items.keys() - before.items.keys())]
                record.fingerprint = record.fingerprint.with_parts_of(data)
            with suppress(OSError):
                self._write(test.name, record)

    @property
    def _builds(self) -> bool:
        return any(test.builds for test in self._tests)

    def _progress_of(self, test: Definition) -> tuple[bool, bool]:
        """Whether starting over would lose anything, and whether the test is over."""
        if not self._had_ended:
            return True, False
        folder = self._run.folder.of_test(test.name)
        paths = (folder / "journal", *folder.glob("lanes/*/journal"))
        has_work = crashed = False
        for journal in (JournalState(path, test, self._run.arrays) for path in paths):
            has_work |= bool(journal.counts.done or journal.scripts)
            crashed |= bool(journal.breakdown)
        # A crashed test counts as unfinished, unless none of its work had succeeded.
        return has_work, not (crashed and has_work)

    def _start_over(
        self, test: str, old: _StoredInputs, now: Fingerprint, changed: list[str]
    ) -> _StoredInputs:
        folder = self._run.folder
        cancel_jobs(folder, within=folder.of_test(test))
        restarts = 0 if self._had_ended else old.restarts + 1
        if restarts > _MOST_RESTARTS:
            raise PlatformError(
                f"{test} cannot finish, since these keep changing between its legs: "
                f"{listing(changed)}. Make them the same on all runners of the platform."
            )
        # Renaming is atomic, so a crash cannot leave some of the old samples in place.
        outdated = folder.path / "outdated"
        remove(outdated)
        with suppress(FileNotFoundError):
            patiently(folder.of_test(test).rename, outdated)
        for path in (outdated, folder.path / "failed-builds", folder.path / "source.content"):
            remove(path)
        return _StoredInputs(fingerprint=now, changed=changed, restarts=restarts)

    def _read(self, test: Definition) -> _StoredInputs | None:
        with suppress(FileNotFoundError, ValidationError):
            return _StoredInputs.model_validate_json(self._file(test.name).read_bytes())
        fingerprint = fingerprint_in(self._run.folder.read()["is"], test)
        return _StoredInputs(fingerprint=fingerprint) if fingerprint else None

    def _write(self, test: str, record: _StoredInputs) -> None:
        self._records[test] = record
        file, text = self._file(test), record.model_dump_json()
        if not (file.exists() and file.read_bytes() == text.encode()):
            write_whole(file, text)

    def _file(self, test: str) -> Path:
        return self._run.folder.of_test(test) / _FILE
