"""Caches a commit's samples, so that later comparisons with that base need not run them."""

import json
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from benchwarden.errors import PlatformError
from benchwarden.execution.cache import Entry
from benchwarden.execution.worker.journal import JournalReader, Record
from benchwarden.execution.worker.tasks import SampleKey
from benchwarden.pipeline.comparison.reuse.check import is_cacheable
from benchwarden.pipeline.engine.commit_run import CommitRun
from benchwarden.pipeline.engine.commit_runs import CommitRuns
from benchwarden.pipeline.engine.workspace import Workspace
from benchwarden.pipeline.records.journal_state import JournalState
from benchwarden.pipeline.runs.upgrade import earlier_base_key
from benchwarden.pipeline.verdicts.failures import Strict
from benchwarden.result.store import write_whole

KEPT_DAYS = 30
"""The cache expires, since machines and unpinned packages change without a commit."""

_FILE = "journal.jsonl"
_JOURNAL_FILE = "driver-000000-reused.jsonl"


class BaseCache:
    """The cached samples of one test on one commit. Untrusted runs can only read them."""

    def __init__(self, workspace: Workspace):
        self._workspace = workspace
        self._key = workspace.fingerprint.key_of_samples
        self._keys = (self._key, earlier_base_key(workspace.as_defined, workspace.run))

    def fill(self) -> None:
        """Start the workspace's journal with the cached samples, if there are any."""
        records = next(filter(None, map(self._stored, self._keys)), None)
        if records and is_cacheable(self._workspace.test):
            write_whole(self._workspace.journal / _JOURNAL_FILE, _as_text(records))

    def drop(self) -> None:
        run = self._workspace.run
        if not run.info.trusted:
            return
        for key in self._keys:
            with suppress(OSError):
                (run.cache.state / "bases" / key / _FILE).unlink()

    def keep(self, commit_run: CommitRun, corrects: bool = False) -> None:
        """Cache a run's samples. A larger cache is overwritten only if the run `corrects` it."""
        run, journal = commit_run.workspace.run, commit_run.journal
        is_new = len(journal.planned) > journal.reused.total()
        is_useful = is_new and is_cacheable(commit_run.workspace.test) and _is_whole(commit_run)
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


def keep_as_base(runs: CommitRuns) -> None:
    """Cache the head's samples if they come from a snapshot, which has no uncommitted edits."""
    if runs.run.settings.revision and not runs.run.settings.debug:
        BaseCache(runs.head.workspace).keep(runs.head)


def reuse(journal_folder: Path, journal: JournalState, workspace: Workspace) -> None:
    """Start the workspace's journal with the samples of another, whose code was the same."""
    records = list(_first_draw(journal_folder, journal))
    commit = workspace.run.info.head or ""
    for record in records:
        if record["kind"] == "batch":
            record["commit"] = commit
        elif record["kind"] == "sample":
            record["key"] = [commit, *record["key"][1:]]
    if records:
        write_whole(workspace.journal / _JOURNAL_FILE, _as_text(records))


def _as_text(records: list[Record]) -> str:
    return "".join(f"{json.dumps(record)}\n" for record in records)


def _samples(records: list[Record]) -> int:
    return sum(record["kind"] == "sample" for record in records)


def _is_whole(commit_run: CommitRun) -> bool:
    journal, test = commit_run.journal, commit_run.workspace.test
    if journal.breakdown or journal.source_changes or len(journal.outcomes) < len(journal.planned):
        return False
    return not Strict(test).verdict(journal)  # failures would weaken every later comparison


def _first_draw(journal_folder: Path, journal: JournalState) -> Iterator[Record]:
    """The first draw's records. Those of scripts are left out, so that the build runs again."""
    now: Record = {"reused": time.time()}
    for record in (now | each for each in JournalReader(journal_folder).read_new()):
        is_of_the_draw = record["kind"] == "batch" and record["origin"][1] == 1
        if is_of_the_draw or record["kind"] == "source_changed":
            yield record
        elif record["kind"] == "sample" and (key := SampleKey(*record["key"])).draw == 1:
            was_retried = record["attempt"] < journal.attempt and record.get("problem")
            if key in journal.outcomes and not was_retried:
                yield record
