"""Keeping a commit's samples, so that the next change against that base need not pay for them."""

import json
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from benchwarden.errors import PlatformError
from benchwarden.execution.cache import Entry
from benchwarden.execution.worker.journal import JournalReader, Record
from benchwarden.execution.worker.tasks import SampleKey
from benchwarden.pipeline.comparison.reuse.check import can_stand_in
from benchwarden.pipeline.engine.commit_run import CommitRun
from benchwarden.pipeline.engine.workspace import Workspace
from benchwarden.pipeline.records.journal_state import JournalState
from benchwarden.pipeline.runs.upgrade import earlier_base_key
from benchwarden.pipeline.verdicts.failures import Strict
from benchwarden.result.store import write_whole

KEPT_DAYS = 30
"""Machines and unpinned packages change without any commit."""

_FILE = "journal.jsonl"
_AS_JOURNAL = "driver-000000-reused.jsonl"


class StoredBase:
    """One test's on one commit. Only trusted runs write it, and untrusted ones read it."""

    def __init__(self, workspace: Workspace):
        self._workspace = workspace
        self._key = workspace.fingerprint.key_of_samples
        self._keys = (self._key, earlier_base_key(workspace.as_defined, workspace.run))

    def fill(self) -> None:
        """Start the workspace's journal with it."""
        records = next(filter(None, map(self._stored, self._keys)), None)
        if records and can_stand_in(self._workspace.test):
            write_whole(self._workspace.journal / _AS_JOURNAL, _as_text(records))

    def drop(self) -> None:
        run = self._workspace.run
        for key in self._keys if run.info.trusted else ():
            with suppress(OSError):
                (run.cache.state / "bases" / key / _FILE).unlink()

    def keep(self, commit_run: CommitRun, corrects: bool = False) -> None:
        """Fewer samples take the place of more only if they showed those to mislead."""
        run, journal = commit_run.workspace.run, commit_run.journal
        is_new = len(journal.planned) > journal.reused.total()
        is_useful = is_new and can_stand_in(commit_run.workspace.test) and _is_whole(commit_run)
        if not (run.info.trusted and run.info.head and is_useful):
            return
        records = list(_first_draw(commit_run.workspace.journal, journal))
        if not corrects and _samples(records) < _samples(self._stored(self._key)):
            return
        with suppress(OSError, PlatformError):
            entry = run.cache.entry("bases", self._key)
            with entry.lock():
                write_whole(entry.path / _FILE, _as_text(records))
                entry.mark_ready()

    def _stored(self, key: str) -> list[Record]:
        run = self._workspace.run
        state = run.cache.state if run.info.trusted else run.cache.state.parent
        with suppress(OSError, ValueError, KeyError, TypeError):
            entry = Entry(state / "bases" / key)
            if key == self._key and entry.damage():  # version 0.1 kept no manifest
                return []
            text = (entry.path / _FILE).read_text(encoding="utf-8")
            records = [json.loads(line) for line in text.splitlines()]
            if time.time() - min(each["reused"] for each in records) < KEPT_DAYS * 24 * 3600:
                return records
        return []


def reuse(journal_folder: Path, journal: JournalState, workspace: Workspace) -> None:
    """Start the workspace's journal with the samples of another, whose code was the same."""
    records = list(_first_draw(journal_folder, journal))
    commit = workspace.run.info.head or ""
    for record in records:
        record |= {"commit": commit} if record["kind"] == "batch" else {}
        record |= {"key": [commit, *record["key"][1:]]} if record["kind"] == "sample" else {}
    if records:
        write_whole(workspace.journal / _AS_JOURNAL, _as_text(records))


def _as_text(records: list[Record]) -> str:
    return "".join(f"{json.dumps(record)}\n" for record in records)


def _samples(records: list[Record]) -> int:
    return sum(record["kind"] == "sample" for record in records)


def _is_whole(commit_run: CommitRun) -> bool:
    journal, test = commit_run.journal, commit_run.workspace.test
    if journal.breakdown or journal.source_changes or len(journal.outcomes) < len(journal.planned):
        return False
    return not Strict(test).verdict(journal)  # one bad day would blind every later comparison


def _first_draw(journal_folder: Path, journal: JournalState) -> Iterator[Record]:
    """Scripts are left out, since the samples that may follow need the build."""
    now: Record = {"reused": time.time()}
    for record in (now | each for each in JournalReader(journal_folder).read_new()):
        is_of_the_draw = record["kind"] == "batch" and record["origin"][1] == 1
        if is_of_the_draw or record["kind"] == "source_changed":
            yield record
        elif record["kind"] == "sample" and (key := SampleKey(*record["key"])).draw == 1:
            was_retried = record["attempt"] < journal.attempt and record.get("problem")
            if key in journal.outcomes and not was_retried:
                yield record
