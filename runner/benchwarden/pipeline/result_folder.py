"""The `--out` folder."""

import shutil
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path

from benchwarden.errors import UserError
from benchwarden.execution.worker import remove
from benchwarden.pipeline.capture import CAPTURE_FOLDER, write_capture
from benchwarden.pipeline.describing import failed_samples, final_result
from benchwarden.pipeline.evidence import gather_evidence
from benchwarden.pipeline.holdings import added_samples, finished_samples
from benchwarden.pipeline.ledger import Ledger
from benchwarden.pipeline.samples_csv import write_samples
from benchwarden.pipeline.verdict import Verdict
from benchwarden.pipeline.workspace import Workspace
from benchwarden.report.folder import Chapter, write_report, write_run_page
from benchwarden.result.model import FailedSample, Result
from benchwarden.result.state import State
from benchwarden.result.store import RESULT_FILE, result_files, write_result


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
        remove(path / "index.html")

    def write(
        self, workspace: Workspace, ledger: Ledger, verdict: Verdict, seconds: float
    ) -> Result:
        name = workspace.test.name
        folder = self._path / name
        result = final_result(self._results[name], workspace, ledger, verdict, seconds)
        self._store(result)
        commit = result.run.head or ""
        samples = list(chain(finished_samples(ledger), added_samples(ledger, commit)))
        write_samples(folder / "samples.csv", samples)
        for made in filter(Path.exists, (workspace.logs, workspace.kept, workspace.figures)):
            shutil.copytree(made, folder / made.name, dirs_exist_ok=True)
        for log in workspace.journal.with_name("jobs").glob("*.out"):
            if log.stat().st_size:
                (folder / "logs").mkdir(exist_ok=True)
                shutil.copyfile(log, folder / "logs" / f"job-{log.stem}.log")
        write_capture(folder / CAPTURE_FOLDER, result, workspace, ledger)
        if result.failed_samples:
            _write_failures(
                folder / "logs" / "failed-samples.log", failed_samples(workspace, ledger)
            )
        self._chapters[name] = write_report(result, gather_evidence(workspace, ledger), folder)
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
        page = self._path / "index.html"
        if page.exists() and not any(result_files(self._path)):
            raise UserError("this is not a result, and would be lost. Use another --out.", page)


def _write_failures(path: Path, failures: Iterable[FailedSample]) -> None:
    path.parent.mkdir(exist_ok=True)
    with path.open("w", encoding="utf-8", errors="replace") as log:
        for each in failures:
            log.write(
                f"== {each.target} ({each.variant}), draw {each.draw}, sample {each.sample}, "
                f"seed {each.seed}: {each.reason}\n$ {each.command}\n{each.log}\n\n"
            )
