"""The `--out` folder."""

import os
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

from benchwarden.errors import not_ours, writing
from benchwarden.execution.source import copy_files
from benchwarden.execution.worker.withheld import SUFFIX, withheld_in
from benchwarden.pipeline.engine.commit_run import CommitRun
from benchwarden.pipeline.engine.commit_runs import CommitRuns
from benchwarden.pipeline.engine.workspace import Workspace
from benchwarden.pipeline.files.structures import KeptStructures, best_structures
from benchwarden.pipeline.output.capture import write_capture
from benchwarden.pipeline.output.evidence import gather_evidence
from benchwarden.pipeline.output.result_builder import failed_samples, final_result
from benchwarden.pipeline.output.result_slot import refuse_other_folder, replacing, result_in
from benchwarden.pipeline.records.cell_rows import Sample, added_samples, finished_samples
from benchwarden.pipeline.records.samples_csv import write_samples
from benchwarden.pipeline.verdicts.verdict import JudgedFiles, Verdict
from benchwarden.report.folder import (
    RANKING_TITLE,
    SITE_TITLE,
    title_of,
    write_report,
    write_run_page,
)
from benchwarden.report.html.page import Chapter
from benchwarden.result.model import Result
from benchwarden.result.state import State
from benchwarden.result.store import (
    CAPTURE_FOLDER,
    FILES_FOLDER,
    PAGE_FILE,
    SAMPLES_FILE,
    write_result,
    write_whole,
)

_DEBUG_FOLDER = ".debug"
_MOST_COMPARED_BYTES = 1_000_000_000
_WHY_WITHHELD = (
    "This file is left out, since its sample had a secret that could be in it, compressed. "
    "It stays in the state folder of the machine that ran the test.\n"
)


def folder_for(out: Path, results: Sequence[Result]) -> Path:
    """`--out`, or a folder inside it for a debug run that would replace a full result."""
    earlier = (result_in(out / result.test) for result in results if result.run.debug)
    return out / _DEBUG_FOLDER if any(each and not each.run.debug for each in earlier) else out


class ResultFolder:
    """Every test gets a result at the start, so that a test that never ends is still visible."""

    def __init__(self, out: Path, queued: Sequence[Result], dropped: Sequence[Result] = ()):
        self._as_typed = folder_for(out, queued)
        self._path = path = self._as_typed.absolute()
        self._results = {result.test: result for result in (*queued, *dropped)}
        self._slots = {name: path / name for name in self._results}
        for name in (result.test for result in dropped):
            # A test may have become a suite or the reverse, and one result cannot hold another.
            if any(name.startswith(f"{e}/") or e.startswith(f"{name}/") for e in self._results):
                self._slots[name] = path / f"{name.replace('/', ' ')} (deleted)"
        self._chapters: dict[str, Chapter] = {}
        for slot in self._slots.values():
            refuse_other_folder(slot)
        if not self._may_write_page():
            raise not_ours(path / PAGE_FILE)
        if not path.exists():
            write_whole(path / ".gitignore", "*\n")
        for result in (*queued, *dropped):
            self._store(result)
        self._write_page()

    def write(self, commit_runs: CommitRuns, verdict: Verdict, seconds: float) -> Result:
        queued = self._results[commit_runs.test.name]
        result = final_result(queued, commit_runs, verdict, seconds, self._as_typed)
        structures = best_structures(commit_runs) if result.state.has_verdict else KeptStructures()
        warnings = [*result.warnings, *structures.warnings]
        result = result.model_copy(update={"structures": structures.listed, "warnings": warnings})
        self._store(result, commit_runs, verdict.files, structures)
        return result

    def cancel_the_rest(self) -> None:
        update = {"state": State.CANCELLED, "reason": "The run was cancelled before this test."}
        for result in list(self._results.values()):
            if result.state is State.QUEUED:
                self._store(result.model_copy(update=update))

    def close(self) -> list[Result]:
        self._write_page()
        return list(self._results.values())

    def _store(
        self,
        result: Result,
        commit_runs: CommitRuns | None = None,
        files: JudgedFiles | None = None,
        structures: KeptStructures | None = None,
    ) -> None:
        with replacing(self._slots[result.test], result) as folder:
            write_result(result, folder)
            if commit_runs:
                _write_samples_and_logs(folder, commit_runs)
            evidence = gather_evidence(commit_runs) if commit_runs else None
            if evidence and files:
                _copy_compared(files, folder / FILES_FOLDER)
                evidence = replace(evidence, file_plots=files.plots)
            if evidence and structures:
                _write_structures(structures, folder)
                evidence = replace(evidence, overlays=structures.overlays)
            chapter = write_report(result, evidence, folder)
        self._results[result.test], self._chapters[result.test] = result, chapter

    def _write_page(self) -> None:
        """The user may have saved a page of that name while the tests ran."""
        if self._may_write_page():
            write_run_page([self._chapters[name] for name in self._results], self._path)

    def _may_write_page(self) -> bool:
        page = self._path / PAGE_FILE
        return not os.path.lexists(page) or title_of(page) not in (None, RANKING_TITLE, SITE_TITLE)


def _write_samples_and_logs(folder: Path, commit_runs: CommitRuns) -> None:
    workspace = commit_runs.head.workspace
    with writing(folder / SAMPLES_FILE):
        write_samples(folder / SAMPLES_FILE, list(_all_samples(commit_runs)))
    _copy_kept(workspace.kept, folder / workspace.kept.name)
    _copy(workspace.figures, folder / workspace.figures.name)
    if commit_runs.base:
        _copy(commit_runs.base.workspace.figures, folder / "figures" / "base")
    _copy(workspace.attachments, folder)
    for name, commit_run in {"": commit_runs.head, **commit_runs.others}.items():
        with writing(logs := folder / "logs" / name):
            _copy_logs(commit_run.workspace, logs)
            _write_failures(commit_run, logs)
            _write_machine_failures(commit_run, logs)
    with writing(folder / CAPTURE_FOLDER):
        write_capture(folder / CAPTURE_FOLDER, workspace, commit_runs.head.journal)


def _copy(folder: Path, copy: Path) -> None:
    if files := _files_in(folder):
        copy_files(files, folder, copy)


def _files_in(folder: Path) -> list[Path]:
    """Links are skipped, since one that a script left could lead to any file on this machine."""
    return [each for each in folder.rglob("*") if each.is_file() and not each.is_symlink()]


def _copy_kept(kept: Path, copy: Path) -> None:
    """The notes are read after the files are listed, since a job may be adding both."""
    files, notes = set(_files_in(kept)), set(kept.glob(f"*/*/*{SUFFIX}"))
    withheld = {file for note in notes for file in withheld_in(note.with_suffix(""))}
    if public := sorted(files - notes - withheld):
        copy_files(public, kept, copy)
    for file in files & withheld:
        _explain_absence(copy / file.relative_to(kept))


def _copy_compared(files: JudgedFiles, folder: Path) -> None:
    """Those beyond the limit stay in the state folder, where `accept` finds them too."""
    room = _MOST_COMPARED_BYTES
    for name, file in files.copies.items():
        if file in files.withheld:
            _explain_absence(folder / name)
        elif file.is_file() and (size := file.stat().st_size) <= room:
            room -= size
            _copy_file(file, folder / name)


def _write_structures(structures: KeptStructures, folder: Path) -> None:
    for name, file in structures.copies.items():
        _copy_file(file, folder / name)
    for name, script in structures.scripts.items():
        write_whole(folder / name, script)


def _copy_file(file: Path, copy: Path) -> None:
    with writing(copy):
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, copy)


def _explain_absence(file: Path) -> None:
    write_whole(Path(f"{file}{SUFFIX}"), _WHY_WITHHELD)


def _all_samples(commit_runs: CommitRuns) -> Iterator[Sample]:
    """The head's samples come first. A base at the same commit as the head is marked "(base)"."""
    head, base = commit_runs.run.info.head or "", commit_runs.base
    yield from finished_samples(commit_runs.head.journal)
    yield from added_samples(commit_runs.head.journal, head)
    others = [base] if commit_runs.run.info.base else list(commit_runs.others.values())
    for other in filter(None, others):
        commit = other.workspace.run.info.head or ""
        if base and commit == head:
            commit += " (base)"
        for sample in chain(finished_samples(other.journal), added_samples(other.journal, commit)):
            yield sample._replace(key=sample.key._replace(commit=commit))


def _copy_logs(workspace: Workspace, logs: Path) -> None:
    _copy(workspace.logs, logs)
    for log in workspace.journal.with_name("jobs").glob("*.out"):
        if log.stat().st_size:
            logs.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(log, logs / f"job-{log.stem}.log")


def _write_failures(commit_run: CommitRun, logs: Path) -> None:
    if not commit_run.journal.counts.failed:
        return
    logs.mkdir(parents=True, exist_ok=True)
    with (logs / "failed-samples.log").open("w", encoding="utf-8", errors="replace") as log:
        for each in failed_samples(commit_run.workspace, commit_run.journal):
            log.write(
                f"== {each.target} ({each.variant}), draw {each.draw}, sample {each.sample}, "
                f"seed {each.seed}: {each.reason}\n$ {each.command}\n{each.log}\n\n"
            )


def _write_machine_failures(commit_run: CommitRun, logs: Path) -> None:
    entries = [
        f"== {key.target} ({key.variant}), draw {key.draw}, sample {key.number}, "
        f"seed {seed}\n{log}\n\n"
        for key, seed, log in commit_run.journal.machine_failures
    ]
    if entries:
        logs.mkdir(parents=True, exist_ok=True)
        text = "".join(entries)
        (logs / "retried-samples.log").write_text(text, encoding="utf-8", errors="replace")
