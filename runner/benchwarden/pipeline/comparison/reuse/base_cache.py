"""Caches a commit's samples, so that later comparisons with that base need not run them."""

import json
import time
from collections.abc import Iterator
from contextlib import suppress

from benchwarden.definitions.definition import Definition
from benchwarden.errors import PlatformError
from benchwarden.execution.cache import Entry
from benchwarden.execution.source import digest
from benchwarden.execution.worker.journal import JournalReader, Record
from benchwarden.execution.worker.tasks import SampleKey
from benchwarden.pipeline.comparison.reuse.check import is_cacheable
from benchwarden.pipeline.engine.commit_runs import CommitRuns
from benchwarden.pipeline.engine.preparation import image_of
from benchwarden.pipeline.engine.workspace import Workspace
from benchwarden.pipeline.records.journal_state import JournalState
from benchwarden.pipeline.runs.fingerprints import key_of
from benchwarden.pipeline.runs.upgrade import earlier_base_key
from benchwarden.pipeline.verdicts.failures import Strict
from benchwarden.result.store import write_whole

KEPT_DAYS = 30
"""The cache expires, since machines change without a commit."""

_FILE = "journal.jsonl"
_JOURNAL_FILE = "driver-000000-reused.jsonl"


class BaseCache:
    """The cached samples of one test on one commit. Untrusted runs can only read them."""

    def __init__(self, workspace: Workspace):
        self._workspace = workspace
        parts = workspace.fingerprint.parts.keys() - {"cutoffs"}  # those change no sample
        self._key = key_of(workspace.fingerprint, *sorted(parts))
        if any(workspace.resolution):  # the samples ran with the versions that were chosen then
            self._key = digest([self._key, workspace.resolution])[:24]
        if image := image_of(workspace):  # a tag may have moved
            self._key = digest([self._key, image])[:24]
        self._keys = (self._key, earlier_base_key(workspace.as_defined, workspace.run))

    def fill(self) -> None:
        """Start the workspace's journal with the cached samples, if there are any."""
        if _may_be_stored(self._workspace.test):
            _start_journal(self._workspace, next(filter(None, map(self._stored, self._keys)), []))

    def drop(self) -> None:
        run = self._workspace.run
        if not run.info.trusted:
            return
        for key in self._keys:
            with suppress(OSError):
                (run.cache.state / "bases" / key / _FILE).unlink()

    def keep(self, journal: JournalState, corrects: bool = False) -> None:
        """Cache the journal's samples. A larger cache is overwritten only if it `corrects` that."""
        run, test = self._workspace.run, self._workspace.test
        is_new = len(journal.planned) > journal.reused.total()
        if not (run.info.trusted and run.info.head and is_new and _may_be_stored(test)):
            return
        is_broken = journal.breakdown or journal.source_changes or journal.has_pending
        if is_broken or Strict(test).verdict(journal):  # failures would weaken later comparisons
            return
        records = list(_first_draw(journal))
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


def keep_as_base(runs: CommitRuns) -> None:
    """Cache the head's samples if they come from a snapshot, which has no uncommitted edits."""
    if runs.run.settings.revision and not runs.run.settings.debug:
        BaseCache(runs.head.workspace).keep(runs.head.journal)


def reuse(journal: JournalState, workspace: Workspace) -> None:
    """Start the workspace's journal with the samples of another, whose code was the same."""
    records = list(_first_draw(journal))
    commit = workspace.run.info.head or ""
    for record in records:
        if record["kind"] == "batch":
            record["commit"] = commit
        elif record["kind"] == "sample":
            record["key"] = [commit, *record["key"][1:]]
    _start_journal(workspace, records)


def _start_journal(workspace: Workspace, records: list[Record]) -> None:
    if records:
        write_whole(workspace.journal / _JOURNAL_FILE, _as_text(records))


def _may_be_stored(test: Definition) -> bool:
    return is_cacheable(test) and not (depends_on_the_day(test) or test.is_partial)


def depends_on_the_day(test: Definition) -> bool:
    """Whether the test reads times, which no later run can be compared with."""
    return test.judges_a_timing or bool(test.usage_columns)


def _as_text(records: list[Record]) -> str:
    return "".join(f"{json.dumps(record)}\n" for record in records)


def _samples(records: list[Record]) -> int:
    return sum(record["kind"] == "sample" for record in records)


def _first_draw(journal: JournalState) -> Iterator[Record]:
    """The first draw's records. Those of scripts are left out, so that the build runs again."""
    now: Record = {"reused": time.time()}
    for record in (now | each for each in JournalReader(journal.folder).read_new()):
        is_of_the_draw = record["kind"] == "batch" and record["origin"][1] == 1
        if is_of_the_draw or record["kind"] == "source_changed":
            yield record
        elif record["kind"] == "sample" and (key := SampleKey(*record["key"])).draw == 1:
            was_retried = record["attempt"] < journal.attempt and record.get("problem")
            if key in journal.outcomes and not was_retried:
                yield record
