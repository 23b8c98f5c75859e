"""Warnings about a test that can nevertheless run."""

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from benchwarden.definitions.catalog import matches
from benchwarden.definitions.definition import Definition
from benchwarden.definitions.file_names import OBSERVERS_FILE, find_file, refuse_misnamed
from benchwarden.definitions.files.citations import read_citations
from benchwarden.definitions.files.observers import read_observers
from benchwarden.definitions.files.readme import read_readme
from benchwarden.definitions.files.scripts import Stage
from benchwarden.definitions.project import Project
from benchwarden.definitions.validation.consistency import placeholder_typos
from benchwarden.definitions.validation.cutoffs import (
    named_in_scripts,
    other_samples,
    undeclared_target,
    unused_column,
)
from benchwarden.errors import UserError
from benchwarden.words import counted, suggestion

MAX_INPUT_BYTES = 5_000_000
FEWEST_TO_DECIDE = 3
"""With fewer independent values, a change cannot be told from noise."""


class Advice(NamedTuple):
    error: UserError
    must_fix: bool = True


def verdict_warnings(test: Definition, project: Project) -> Iterator[Advice]:
    """Warnings that may affect the verdict. A run shows these too."""
    for typo, error in placeholder_typos(test, project):
        yield Advice(error, must_fix=typo.meant is not None)
    if test.cutoffs:
        for column in test.limits().unused:
            if not named_in_scripts(test, column):
                yield Advice(unused_column(test, test.cutoffs, column))
    for name, data in test.keys.data.items():
        if data.url and not data.sha256:
            problem = f"the data '{name}' has no `sha256`, so its download will be refused."
            yield Advice(test.file.error(f"{problem} A run prints the value to add.", "data", name))
    for review in (undeclared_target, other_samples, _too_few):
        if advice := review(test):
            yield Advice(advice, must_fix=False)


def maintenance_gaps(folder: Path, files: list[Path]) -> Iterator[Advice]:
    """Find gaps in the readme and the observers, and `files` that are too large for git."""
    for review in (_readme_gaps, _observer_gaps):
        try:
            yield from map(Advice, review(folder))
        except UserError as error:
            yield Advice(error)
    for file in files:
        if (size := file.stat().st_size) > MAX_INPUT_BYTES:
            problem = (
                f"{size / 1e6:,.1f} MB is over 5 MB, and every clone would carry it. "
                "Move it to a git submodule, or outside git with 'data'."
            )
            yield Advice(UserError(problem, file))


def unmatched_patterns(project: Project, tests: Collection[str]) -> Iterator[Advice]:
    for label, patterns in project.settings.labels.items():
        for pattern in patterns:
            if not any(matches(name, pattern) for name in tests):
                problem = f"'{pattern}' matches no test. {suggestion(pattern, tests)}"
                yield Advice(project.file.error(problem, "labels", label))


def _readme_gaps(folder: Path) -> Iterator[UserError]:
    read_citations(folder)
    if (readme := read_readme(folder)) is None:
        yield UserError("no readme.md. `benchwarden new` writes one to start from.", folder)
        return
    for heading, line in readme.unanswered():
        state = "is missing" if line is None else "is not answered"
        yield UserError(f"section '{heading}' {state}. Write a few lines.", readme.path, line)


def _observer_gaps(folder: Path) -> Iterator[UserError]:
    if not find_file(folder, OBSERVERS_FILE):
        refuse_misnamed(folder, OBSERVERS_FILE)
    if not read_observers(folder):
        problem = "the test has no observer. List an address or an @handle in this file."
        yield UserError(problem, folder / OBSERVERS_FILE)


def _too_few(test: Definition) -> UserError | None:
    keys = test.keys
    if keys.deterministic or keys.resample == "rows" or test.replaces(Stage.SUBMIT):
        return None
    count = len(test.targets) if keys.resample == "targets" else keys.samples
    if count >= FEWEST_TO_DECIDE or not any(metric.measure for metric in test.metrics.values()):
        return None
    return test.file.error(
        f"{counted(count, keys.resample[:-1])}: too few ever to decide between a change and noise. "
        f"Use at least {FEWEST_TO_DECIDE}, or say `deterministic: true`, or say with 'resample' "
        "whether samples, rows or targets are independent.",
        keys.resample,
    )
