"""Going on with a run only where a test's inputs are those that its samples had."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path

from pydantic import BaseModel, ValidationError

from benchwarden.definitions.definition import Definition
from benchwarden.errors import PlatformError
from benchwarden.execution.source import WorkingTree
from benchwarden.execution.worker.disk import remove
from benchwarden.pipeline.records.journal_state import JournalState
from benchwarden.pipeline.runs.cancel import cancel_jobs
from benchwarden.pipeline.runs.fingerprints import take_fingerprint, untracked_files
from benchwarden.pipeline.runs.settings import RunContext
from benchwarden.pipeline.runs.upgrade import fingerprint_in
from benchwarden.result.fingerprint import Fingerprint
from benchwarden.result.store import write_whole
from benchwarden.words import listing

_FILE = "inputs.json"
_MOST_RESTARTS = 2
"""Without an end in between. More would mean that the run could never finish."""


class _Record(BaseModel):
    fingerprint: Fingerprint
    changed: list[str] = []
    """Why the test last started over."""
    restarts: int = 0


class InputTracker:
    """The fingerprints that a run's tests began with. Use it while the run is locked."""

    def __init__(self, run: RunContext, tests: Sequence[Definition], say: Callable[[str], None]):
        self._run, self._tests, self._say = run, tests, say
        self._records: dict[str, _Record] = {}
        self.had_ended = False
        """Whether the run had come to its end before this leg."""

    def check(self) -> None:
        """Refuse the run if inputs have changed, or start those tests over.

        On GitHub nobody can choose another id, so there a test always starts over.
        """
        run, self.had_ended = self._run, self._run.folder.has_ended
        now = {test.name: take_fingerprint(test, run) for test in self._tests}
        stored = {test.name: self._read(test) for test in self._tests}
        changed = {t.name: self._changes(t, stored[t.name], now[t.name]) for t in self._tests}
        outdated = [test for test in self._tests if changed[test.name]]
        if not run.settings.workflow and any(map(self._has_work, outdated)):
            raise run.folder.cannot_go_on(dict.fromkeys(chain.from_iterable(changed.values())))
        for name, record in stored.items():
            if record and changed[name]:
                record = self._start_over(name, record, now[name], changed[name])
                self._say(
                    f"{name} starts over, since these have changed: {listing(changed[name])}."
                )
            elif not record or record.fingerprint.is_partial:
                record = _Record(fingerprint=now[name])
            else:
                record.fingerprint = now[name].with_parts_of(record.fingerprint)
            self._write(name, record)

    def restart_note(self, test: str) -> str | None:
        if changed := self._records[test].changed:
            return f"The test started over, since these had changed: {listing(changed)}."
        return None

    def changed_meanwhile(self, name: str) -> list[str]:
        """The inputs outside the repository that are no longer as they were."""
        test = next(test for test in self._tests if test.name == name)
        before = self._records[name].fingerprint
        # A build may install programs.
        watched = before.only("data") if self._builds else before.only("data", "programs")
        return watched.differences(take_fingerprint(test, self._run), under_way=True)

    def note_products(self, run: RunContext) -> None:
        """At the end of a leg, so that the next takes nothing that the run made for an edit."""
        if self._builds and isinstance(run.source, WorkingTree):
            run.untracked.clear()
            run.untracked.update(untracked_files(run.source, self._tests))
        for test in (each for each in self._tests if self._builds or each.keys.data):
            record, now = self._records[test.name], take_fingerprint(test, self._run)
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

    def _changes(self, test: Definition, record: _Record | None, now: Fingerprint) -> list[str]:
        if not record or not (names := record.fingerprint.differences(now)):
            return []
        # After a crash there is still work to go on with, unless nothing had worked.
        is_over = self.had_ended and not (self._has_work(test) and self._broke_down(test))
        return names if is_over else record.fingerprint.differences(now, under_way=True)

    def _has_work(self, test: Definition) -> bool:
        """Whether starting over would lose anything."""
        return not self.had_ended or any(e.counts.done or e.scripts for e in self._ledgers(test))

    def _broke_down(self, test: Definition) -> bool:
        return any(journal.breakdown for journal in self._ledgers(test))

    def _ledgers(self, test: Definition) -> Iterator[JournalState]:
        folder = self._run.folder.of_test(test.name)
        journals = (folder / "journal", *folder.glob("lanes/*/journal"))
        return (JournalState(journal_folder, test) for journal_folder in journals)

    def _start_over(self, test: str, old: _Record, now: Fingerprint, changed: list[str]) -> _Record:
        folder = self._run.folder
        cancel_jobs(folder, within=folder.of_test(test))
        restarts = 0 if self.had_ended else old.restarts + 1
        if restarts > _MOST_RESTARTS:
            raise PlatformError(
                f"{test} cannot finish, since these keep changing between its legs: "
                f"{listing(changed)}. Make them the same on all runners of the platform."
            )
        # Renaming is one step, so that no part of the old samples can outlast a crash.
        outdated = folder.path / "outdated"
        remove(outdated)
        with suppress(FileNotFoundError):
            folder.of_test(test).rename(outdated)
        for path in (outdated, folder.path / "failed-builds", folder.path / "source.content"):
            remove(path)
        return _Record(fingerprint=now, changed=changed, restarts=restarts)

    def _read(self, test: Definition) -> _Record | None:
        with suppress(FileNotFoundError, ValidationError):
            return _Record.model_validate_json(self._file(test.name).read_bytes())
        fingerprint = fingerprint_in(self._run.folder.read()["is"], test)
        return _Record(fingerprint=fingerprint) if fingerprint else None

    def _write(self, test: str, record: _Record) -> None:
        self._records[test] = record
        file, text = self._file(test), record.model_dump_json()
        if not (file.exists() and file.read_bytes() == text.encode()):
            write_whole(file, text)

    def _file(self, test: str) -> Path:
        return self._run.folder.of_test(test) / _FILE
