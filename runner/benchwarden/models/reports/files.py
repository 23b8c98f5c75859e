"""The files that a model test writes. Each replaces only one that an earlier test wrote."""

import json
import os
from collections.abc import Callable
from pathlib import Path

from benchwarden.definitions.model.checks import Group
from benchwarden.definitions.model.request import Level
from benchwarden.errors import UserError, writing
from benchwarden.models.checks import CheckResults
from benchwarden.models.levels.inspection import WEIGHTS
from benchwarden.models.reports import contents
from benchwarden.models.request import LoadedRequest

_PLOT_MARK = b"Software\0benchwarden"
_LARGEST_REPORT = 2**20


class ReportFiles:
    def __init__(self, request: LoadedRequest, given: Path | None, table: Path | None):
        """Remove an older report and plot, so that they cannot be taken for new ones."""
        given = given or _default_folder(request)
        self.report = given if given.suffix == ".json" else given / f"{request.id}-test.json"
        self._plot = self.report.with_name(f"{request.id}-test.png")
        self._texts = {self.report: contents.as_json}
        if table:
            self._texts |= {table: contents.as_table}
            self._texts |= {self.report.with_suffix(".md"): contents.as_markdown}
        self._own = {self.report: _is_report, self._plot: _is_plot}
        try:
            for file in self._texts:
                self._require_free(file)
            if request.level is Level.DEEP:
                self._require_free(self._plot)
            self.report.parent.mkdir(parents=True, exist_ok=True)
            self.report.touch()
            self.report.unlink()
            if self.plot:
                self._plot.unlink()
        except OSError as error:
            problem = f"the report cannot be written: {error.strerror}. Use another --report_path."
            raise UserError(problem, self.report) from None

    @property
    def plot(self) -> Path | None:
        """The plot, if a test has written one."""
        return self._plot if _holds(self._plot, _is_plot) else None

    def write_plot(self, png: bytes) -> None:
        self._write(self._plot, png)

    def write(self, results: CheckResults) -> None:
        for file, text in self._texts.items():
            self._write(file, text(results).encode(errors="replace"))

    def _write(self, file: Path, content: bytes) -> None:
        self._require_free(file)  # again, since a test may take hours
        with writing(file):
            file.write_bytes(content)

    def _require_free(self, file: Path) -> None:
        is_own = self._own.get(file, lambda _: False)
        # An empty file, as from mktemp, has nothing to lose.
        if os.path.lexists(file) and not _holds(file, lambda start: not start or is_own(start)):
            problem = "benchwarden did not write this, so it is left alone."
            raise UserError(f"{problem} Move it, or use another --report_path.", file)


def _default_folder(request: LoadedRequest) -> Path:
    """Use the working folder, unless the report would then land in the model's own folder."""
    if request.is_sample or not (request.folder and Path.cwd().is_relative_to(request.folder)):
        return Path()
    from benchwarden.pipeline.runs.folder import default_state

    return (request.state or default_state()) / "model-reports"


def _holds(file: Path, is_wanted: Callable[[bytes], bool]) -> bool:
    if file.is_symlink() or not file.is_file():
        return False
    with file.open("rb") as content:
        return is_wanted(content.read(_LARGEST_REPORT))


def _is_report(content: bytes) -> bool:
    """Ersilia's own report has the same name and sections, but no check of the weights."""
    try:
        sections = json.loads(content)
        has_weights = WEIGHTS.key in sections[WEIGHTS.group.section]
    except (ValueError, LookupError, TypeError, RecursionError):
        return False
    return has_weights and set(sections) <= {group.section for group in Group}


def _is_plot(content: bytes) -> bool:
    return _PLOT_MARK in content[:200]
