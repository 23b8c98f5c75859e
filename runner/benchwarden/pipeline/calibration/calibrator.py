"""Runs a calibration, and installs its cutoffs in the test directory."""

import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from itertools import count
from pathlib import Path

import yaml

from benchwarden.definitions.catalog import list_tests, select_one
from benchwarden.definitions.cutoffs.table import REST, Cutoffs, read_cutoffs
from benchwarden.definitions.definition import Definition
from benchwarden.definitions.file_names import CUTOFFS_FILES, TEST_FILES, find_file, is_cutoffs
from benchwarden.definitions.loader import load_definition
from benchwarden.definitions.project import Project
from benchwarden.definitions.schema import TestKeys
from benchwarden.definitions.yaml_file import YamlFile, read_yaml
from benchwarden.errors import PlatformError, UserError
from benchwarden.execution.git import git
from benchwarden.execution.source import Source
from benchwarden.pipeline.calibration import text
from benchwarden.pipeline.calibration.cutoff_choice import (
    Calibration,
    far_from_reference,
    set_cutoffs,
)
from benchwarden.pipeline.calibration.cutoffs_file import cutoffs_text
from benchwarden.pipeline.calibration.forecasts import bounded
from benchwarden.pipeline.calibration.real_runs import gather, is_pooled, units_of_runs
from benchwarden.pipeline.comparison.analysis import seed_effect
from benchwarden.pipeline.comparison.analysis.sides import JournalSide
from benchwarden.pipeline.comparison.fairness.self_comparison import check_installed_version
from benchwarden.pipeline.engine.commit_run import Work
from benchwarden.pipeline.engine.commit_runs import CommitRuns
from benchwarden.pipeline.records.cell_rows import CellRows
from benchwarden.pipeline.records.journal_state import Cell
from benchwarden.pipeline.run_tests import run_tests
from benchwarden.pipeline.runs.folder import run_id
from benchwarden.pipeline.runs.planned_run import Choice
from benchwarden.pipeline.runs.settings import Progress, Purpose, RunContext, RunSettings
from benchwarden.pipeline.verdicts.calibrated_rows import row_comments
from benchwarden.pipeline.verdicts.metric_units import MixedUnits
from benchwarden.pipeline.verdicts.verdict import Verdict
from benchwarden.result.model import Result
from benchwarden.result.state import State
from benchwarden.result.store import write_whole
from benchwarden.words import counted, from_here

USUAL_RUNS = 10
_SAMPLES = re.compile(r"(\bsamples *:) +\d+(?:[,_ ]\d{3})*")


class Calibrator:
    def __init__(
        self,
        project: Project,
        word: str,
        settings: RunSettings,
        runs: int | None,
        rate: float | None,
        reason: str | None = None,
    ):
        """Cutoffs that the code misses are replaced only if a `reason` is given."""
        self._project, self._runs, self._rate = project, runs, rate
        self._reason = " ".join((reason or "").split())
        self._missed: str | None = None
        self._folder = select_one(project, word)[1]
        old_files = (path for path in self._folder.iterdir() if is_cutoffs(path.name))
        self._settings = replace(
            settings,
            id=run_id(settings.id),
            purpose=Purpose.CALIBRATION,
            rewrites=[self._folder / CUTOFFS_FILES[0], *old_files],
        )
        self.calibration: Calibration | None = None
        self.warnings: list[str] = []
        self._finished: Path | None = None
        """The new file, in the run's state."""

    def run(self, choose: Choice, progress: Progress) -> Result:
        # A test.yml that cannot be edited is refused before anything runs.
        with_samples(self._folder, self._settings.samples)
        checked = partial(self._chosen, choose)
        [result] = run_tests(self._project, checked, self._settings, progress, self._plan)
        return result

    def install(self) -> str:
        """Write the new cutoffs into the test directory, and return a message for the user."""
        if not self._finished:
            return "No cutoffs were written."
        if self._missed and not self._reason:
            raise UserError(
                f"{self._missed} So they were not replaced. If the code is right, repeat this "
                f'command with `--id {self._settings.id} --reason "WHY"`, which reuses the samples.'
            )
        try:
            done = install(self._finished.read_text(encoding="utf-8"), self._folder)
            if resized := with_samples(self._folder, self._settings.samples):
                path, content = resized
                write_whole(path.resolve(), content)
                return f"{done}\nSet `samples: {self._settings.samples}` in {from_here(path)}."
        except OSError as error:
            problem = PlatformError.from_os(error)
            raise PlatformError(f"{problem} The new cutoffs are in {self._finished}.") from None
        return (
            f"{done}\nFor another rate or more runs, reuse these samples: --id {self._settings.id}"
        )

    def _chosen(self, choose: Choice, project: Project, source: Source) -> list[Definition]:
        """Choose the test, and refuse one that cannot be calibrated before anything runs."""
        try:
            tests = choose(project, source)
        except UserError as error:
            if Path(error.file or "").name.lower() not in CUTOFFS_FILES:
                raise
            problem = f"{error.problem} Or rename the file, to calibrate without it."
            raise UserError(problem, error.file, error.line) from None
        for test in tests:
            if test.keys.model:
                raise test.file.error("a model's checks need no calibration. Just run it.", "model")
            if not test.scripts_may_give_numbers and not bounded(test, test.metrics):
                raise test.file.error(
                    "no metric is judged, so there is nothing to calibrate. "
                    "Add one that does not say `better: none`.",
                    "metrics",
                )
            if self._runs == 1 and not test.is_exact:
                raise UserError(
                    "one run cannot show how runs differ. Use --runs 10, or at least 2."
                )
        return tests

    def _plan(self, commit_runs: CommitRuns) -> Work:
        test, path = commit_runs.test, commit_runs.head.workspace.attachments / CUTOFFS_FILES[0]
        path.unlink(missing_ok=True)  # an earlier leg may have had another rate
        runs = self._runs or (1 if test.is_exact else USUAL_RUNS)
        rate = self._rate or _share_of_the_rate(commit_runs.run.project, test)
        if problem := (yield from check_installed_version(commit_runs.head)):
            return problem
        forecasts = yield from gather(commit_runs, runs, rate)
        if isinstance(forecasts, Verdict):
            return forecasts
        try:
            units = units_of_runs(
                test, [commit_run.journal for commit_run in commit_runs], forecasts
            )
        except MixedUnits as mixed:
            return Verdict(State.INCONCLUSIVE, f"{mixed}.")
        if why := next(far_from_reference(test, forecasts), None):
            fix = "Fix the code, or change the reference or the tolerance."
            return Verdict(State.FAILED, f"This code is not healthy: {why} {fix}")
        calibration = self.calibration = set_cutoffs(test, forecasts, rate)
        self.warnings = [*text.warnings(test, calibration, rate, runs), *_failures(commit_runs)]
        # Both sides of a value are one cutoff, as a run counts them.
        cut = (each.forecast for each in calibration.cutoffs if each.value is not None)
        if not (made := len({(each.metric.name, each.cell) for each in cut})):
            return Verdict(
                State.INCONCLUSIVE, "There is no cutoff to set that could catch anything."
            )
        if not self._reason and _is_one_draw(commit_runs, calibration):
            return Verdict(
                State.INCONCLUSIVE,
                "Every seed gave the same values, so the cutoffs may rest on one draw. "
                f"{seed_effect.likely_causes(test)} If it always converges to these values, repeat "
                f'this command with `--id {self._settings.id} --reason "WHY"`.',
            )
        promise = text.promise(calibration, rate)
        self._missed = text.missed_cutoffs(test, calibration, units)
        excuse = filter(None, [self._missed, self._reason and f"Reason: {self._reason}"])
        remarks = [_origin(commit_runs, runs), *excuse, promise, *self.warnings]
        rows = row_comments(
            test, (CellRows(test, commit_run.journal, 1) for commit_run in commit_runs)
        )
        present = replace(test, cutoffs=self._present_cutoffs(test))
        platform = _own_platform(commit_runs.run, present)
        write_whole(path, cutoffs_text(present, calibration, remarks, units, rows, platform))
        self._finished = path
        verb = "Worked out" if self._missed and not self._reason else "Set"
        reason = f"{verb} {counted(made, 'cutoff')} from {counted(runs, 'run')}. {promise}"
        return Verdict(State.MEASURED, reason)

    def _present_cutoffs(self, test: Definition) -> Cutoffs | None:
        """The file that will be replaced. Another platform may have been calibrated meanwhile."""
        path = find_file(self._folder, *CUTOFFS_FILES)
        with suppress(UserError):
            return read_cutoffs(path, test.metrics, test.targets, test.variants) if path else None
        return test.cutoffs


def _own_platform(run: RunContext, test: Definition) -> str:
    """The platform of the new rows. Those of a project's only platform hold everywhere."""
    has_column = test.cutoffs and test.cutoffs.by_platform.keys() != {REST}
    is_one_of_several = has_column or len(run.project.platforms) > 1
    return run.info.platform if run.info.platform and is_one_of_several else REST


def _is_one_draw(commit_runs: CommitRuns, calibration: Calibration) -> bool:
    """Whether no seed moved a result of a noisy test, nor the columns that it is made of."""
    test = commit_runs.test
    known = (each for each in calibration.cutoffs if each.healthy is not None)
    cutoffs = [each for each in known if seed_effect.results(test, [each.forecast.metric])]
    if test.is_exact or not cutoffs or not all(each.is_constant for each in cutoffs):
        return False
    side = JournalSide(test, commit_runs.head.journal, None)
    cells = [Cell(variant, each) for variant, targets in side.targets.items() for each in targets]
    results = seed_effect.results(test, side.metrics.values())
    return not seed_effect.varies(test, side, results, cells)


def _share_of_the_rate(project: Project, test: Definition) -> float:
    """The noisy tests share the project's false-alarm rate, since they may run together."""

    def is_noisy(name: str, folder: Path) -> bool:
        with suppress(UserError):
            return load_definition(project, name, folder).has_noisy_metrics
        return True

    others = sum(is_noisy(*each) for each in list_tests(project).items() if each[0] != test.name)
    return project.false_alarm(test.keys) / (1 + others)


def _origin(commit_runs: CommitRuns, runs: int) -> str:
    info, test = commit_runs.run.info, commit_runs.test
    code = f"commit {info.head[:12]}" if info.head else "the working tree"
    code += " with edits" if info.head and info.dirty else ""
    where = f" on {info.platform}" if info.platform else ""
    how = ", pooled and resampled" if is_pooled(test) else ", taken as roughly normal"
    return (
        f"Made by `benchwarden calibrate` {version('benchwarden')} on {info.started:%Y-%m-%d}, "
        f"from {counted(runs, 'run')} of {code}{where}{'' if test.is_exact else how}."
    )


def _failures(commit_runs: CommitRuns) -> Iterator[str]:
    if failed := sum(commit_run.journal.failed.total() for commit_run in commit_runs):
        yield (
            f"{counted(failed, 'sample')} failed. The rate leaves out runs "
            "in which more fail than `allowed_failed_samples`."
        )


def install(text: str, folder: Path) -> str:
    """Write the cutoffs file, and return a message for the user."""
    old = find_file(folder, *CUTOFFS_FILES)
    path = old or folder / CUTOFFS_FILES[0]
    if old and old.read_bytes() == text.encode():
        return f"{from_here(path)} is unchanged."
    kept = f" {_keep(old)}" if old else ""
    write_whole(path, text)
    return f"Wrote {from_here(path)}.{kept}"


def with_samples(folder: Path, samples: int | None) -> tuple[Path, str] | None:
    """The test's file and its text with that `samples`; None if it has that number already.

    Cutoffs hold only for their number of samples, so the test gets that number too.
    """
    if not samples:
        return None
    path = find_file(folder, *TEST_FILES) or folder / TEST_FILES[0]
    old = read_yaml(path) if path.exists() else YamlFile(path)
    if old.parse(TestKeys).samples == samples:
        return None
    with suppress(UnicodeError, yaml.YAMLError):
        text = path.read_bytes().decode() if path.exists() else ""
        newline = "\r\n" if "\r\n" in text else "\n"
        edits = [f"{text[: m.end(1)]} {samples}{text[m.end() :]}" for m in _SAMPLES.finditer(text)]
        ending = newline if text and not text.endswith("\n") else ""
        wanted = (yaml.load(text, yaml.BaseLoader) or {}) | {"samples": str(samples)}
        # A command may hold the word too, so the edit must be the one that changes nothing else.
        for edit in edits:
            if yaml.load(edit, yaml.BaseLoader) == wanted:
                return path, edit
        added = f"{text}{ending}samples: {samples}{newline}"
        if "samples" not in (old.data or {}) and yaml.load(added, yaml.BaseLoader) == wanted:
            return path, added
    raise old.error(f"set `samples: {samples}` here, and calibrate without --samples.", "samples")


def _keep(old: Path) -> str:
    if git(old.parent, "show", f"HEAD:./{old.name}") == old.read_bytes():
        return "The old cutoffs are in git."
    names = (old.with_name(f"{old.name}.old{number if number > 1 else ''}") for number in count(1))
    copy = next(each for each in names if not each.exists())
    shutil.copyfile(old, copy)
    return f"The old cutoffs are in {copy.name}; remove it when you no longer need it."
