"""The `--out` folder."""

import shutil
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path

from benchwarden.errors import UserError
from benchwarden.execution.disk import remove
from benchwarden.pipeline.driving.lane import Lane
from benchwarden.pipeline.driving.lanes import Lanes
from benchwarden.pipeline.driving.workspace import Workspace
from benchwarden.pipeline.judging.verdict import Verdict
from benchwarden.pipeline.records.holdings import Sample, added_samples, finished_samples
from benchwarden.pipeline.records.samples_csv import write_samples
from benchwarden.pipeline.writing.capture import write_capture
from benchwarden.pipeline.writing.describing import failed_samples, final_result
from benchwarden.pipeline.writing.evidence import gather_evidence
from benchwarden.report.folder import write_report, write_run_page
from benchwarden.report.page import Chapter
from benchwarden.result.model import Result
from benchwarden.result.state import State
from benchwarden.result.store import (
    CAPTURE_FOLDER,
    PAGE_FILE,
    RESULT_FILE,
    SAMPLES_FILE,
    result_files,
    write_result,
)


class ResultFolder:
    """Every test has a result from the start, so that one that never ends cannot go unnoticed."""

    def __init__(self, path: Path, queued: Sequence[Result]):
        self._path = path = path.absolute()
        self._results = {result.test: result for result in queued}
        self._chapters: dict[str, Chapter] = {}
        self._refuse_other_files()
        if not path.exists():
            path.mkdir(parents=True)
            (path / ".gitignore").write_text("*\n")
        for result in queued:
            remove(path / result.test)
            write_result(result, path / result.test)
        remove(path / PAGE_FILE)

    def write(self, lanes: Lanes, verdict: Verdict, seconds: float) -> Result:
        name, workspace, ledger = lanes.test.name, lanes.head.workspace, lanes.head.ledger
        folder = self._path / name
        result = final_result(self._results[name], lanes, verdict, seconds)
        self._store(result)
        write_samples(folder / SAMPLES_FILE, list(_all_samples(lanes)))
        for made in filter(Path.exists, (workspace.kept, workspace.figures)):
            shutil.copytree(made, folder / made.name, dirs_exist_ok=True)
        _copy_logs(workspace, folder / "logs")
        for lane_name, lane in lanes.others.items():
            _copy_logs(lane.workspace, folder / "logs" / lane_name)
            _write_failures(lane, folder / "logs" / lane_name)
        write_capture(folder / CAPTURE_FOLDER, result, workspace, ledger)
        _write_failures(lanes.head, folder / "logs")
        self._chapters[name] = write_report(result, gather_evidence(lanes), folder)
        return result

    def cancel_the_rest(self) -> None:
        update = {"state": State.CANCELLED, "reason": "The run was cancelled before this test."}
        for result in list(self._results.values()):
            if result.state is State.QUEUED:
                self._store(result.model_copy(update=update))

    def close(self) -> list[Result]:
        for name in self._results.keys() - self._chapters.keys():
            self._chapters[name] = write_report(self._results[name], None, self._path / name)
        write_run_page([self._chapters[name] for name in self._results], self._path)
        return list(self._results.values())

    def _store(self, result: Result) -> None:
        self._results[result.test] = result
        write_result(result, self._path / result.test)

    def _refuse_other_files(self) -> None:
        """Earlier results are replaced. Nothing else is."""
        for folder in (self._path / name for name in self._results):
            if folder.exists() and not (folder / RESULT_FILE).exists() and any(folder.iterdir()):
                raise UserError(
                    "this is not a result, and would be lost. Use another --out.", folder
                )
        page = self._path / PAGE_FILE
        if page.exists() and not any(result_files(self._path)):
            raise UserError("this is not a result, and would be lost. Use another --out.", page)


def _all_samples(lanes: Lanes) -> Iterator[Sample]:
    """The head's come first. A base that is the same commit is marked as the base."""
    head = lanes.run.info.head or ""
    yield from chain(finished_samples(lanes.head.ledger), added_samples(lanes.head.ledger, head))
    for lane in [lanes.base] if lanes.base else lanes.others.values():
        commit = lane.workspace.run.info.head or ""
        commit += " (base)" if lanes.base and commit == head else ""
        for sample in chain(finished_samples(lane.ledger), added_samples(lane.ledger, commit)):
            yield sample._replace(key=sample.key._replace(commit=commit))


def _copy_logs(workspace: Workspace, logs: Path) -> None:
    if workspace.logs.exists():
        shutil.copytree(workspace.logs, logs, dirs_exist_ok=True)
    for log in workspace.journal.with_name("jobs").glob("*.out"):
        if log.stat().st_size:
            logs.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(log, logs / f"job-{log.stem}.log")


def _write_failures(lane: Lane, logs: Path) -> None:
    if not lane.ledger.counts.failed:
        return
    logs.mkdir(parents=True, exist_ok=True)
    with (logs / "failed-samples.log").open("w", encoding="utf-8", errors="replace") as log:
        for each in failed_samples(lane.workspace, lane.ledger):
            log.write(
                f"== {each.target} ({each.variant}), draw {each.draw}, sample {each.sample}, "
                f"seed {each.seed}: {each.reason}\n$ {each.command}\n{each.log}\n\n"
            )
