"""Writes the protocol capture, and restores a test from it.

A capture holds only committed content, since results are shared with others.
"""

import json
import os
import shutil
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from benchwarden.definitions.catalog import is_test_file
from benchwarden.definitions.file_names import OBSERVERS_FILE
from benchwarden.errors import UserError
from benchwarden.execution.source import checksum, copy_files
from benchwarden.execution.worker.disk import remove
from benchwarden.pipeline.engine.workspace import Workspace
from benchwarden.pipeline.files.judge import files_by_sample
from benchwarden.pipeline.files.references import sample_folder
from benchwarden.pipeline.records.batches import write_batches
from benchwarden.pipeline.records.cell_rows import Sample, added_samples, finished_samples
from benchwarden.pipeline.records.journal_state import JournalState
from benchwarden.pipeline.runs.fingerprints import published
from benchwarden.result.capture import (
    CAPTURE_FILE,
    COMMANDS_FILE,
    TEST_FOLDER,
    Capture,
    CapturedSample,
    read_capture,
    setup_checksum,
)

_UNCOMMITTED = "uncommitted"
"""The folder in a run's state that holds the patch and uncommitted test files, by checksum."""
_LARGEST_COPY = 5_000_000


def write_capture(folder: Path, workspace: Workspace, journal: JournalState) -> None:
    test, run = workspace.as_defined, workspace.run
    inputs, uncommitted = run.inputs[test.name], run.uncommitted[test.name]
    files = {name: test.folder / name for name in inputs}
    links = {name: str(file.readlink()) for name, file in files.items() if file.is_symlink()}
    copied = {name for name, file in files.items() if _can_be_copied(file, inputs[name])}
    # The observers' mail addresses are private, and no sample depends on them.
    public = (files[name] for name in copied - uncommitted if name.lower() != OBSERVERS_FILE)
    copy_files(public, test.folder, folder / TEST_FOLDER)
    with suppress(OSError):  # the result is still written if the state folder is full
        _keep_uncommitted({inputs[name]: files[name] for name in copied & uncommitted}, workspace)
    setup = workspace.variables.secrets({}).mask(run.platform.setup or "")
    capture = Capture(
        changes=run.source.changes,
        build=test.keys.build,
        environment=test.keys.model_dump(include={"environment"})["environment"],
        install=test.keys.install or [],
        python=test.keys.python,
        setup_checksum=setup_checksum(setup),
        inputs=inputs,
        links=links,
        uncommitted=sorted(uncommitted),
        fingerprint=published(workspace.fingerprint),
        script_seeds=[(*origin, script.seed) for origin, script in journal.scripts.items()],
        rows=(_rows(finished_samples(journal)), _rows(added_samples(journal, ""))),
        files={
            sample_folder(test, *sample) + name: checksum
            for sample, of_sample in (files_by_sample(journal) if test.keys.files else {}).items()
            for name, checksum in of_sample.items()
        },
        keeps_units=True,
    )
    (folder / CAPTURE_FILE).write_text(capture.model_dump_json(indent=1), encoding="utf-8")
    write_batches(folder, journal)
    with (folder / COMMANDS_FILE).open("w", encoding="utf-8") as commands:
        for key, planned in journal.planned.items():
            command = workspace.portable_command(key, planned)
            sample = CapturedSample(*key[1:], planned.seed, planned.origin.stage, command)
            commands.write(json.dumps(sample._asdict()) + "\n")


def restore_test(captured: Path, copy: Path, folders: Sequence[Path], state: Path) -> None:
    """Rebuild the test in `copy`, from the capture, the state folder and the current `folders`.

    If no exact copy of a file exists, its current version is used.
    Relative links are resolved from the first folder.
    """
    capture = read_capture(captured)
    for name, wanted in capture.inputs.items():
        if not (copy / name).resolve().is_relative_to(copy.resolve()):
            raise UserError(f"'{name}' is not a file of the test.", captured)
        (copy / name).parent.mkdir(parents=True, exist_ok=True)
        if link := capture.links.get(name):
            target = Path(os.path.normpath((folders[0] / name).parent / link))
            is_inside = target.is_relative_to(folders[0])
            (copy / name).symlink_to(copy / target.relative_to(folders[0]) if is_inside else target)
            continue
        files = [f / name for f in (captured / TEST_FOLDER, *folders) if (f / name).is_file()]
        exact = next((file for file in files if checksum(file) == wanted), None)
        if file := exact or find_uncommitted(state, wanted) or next(iter(files), None):
            shutil.copy(file, copy / name)
        elif is_test_file(name):
            raise UserError(
                f"its {name} was never committed, and is not in the state folder. "
                "Commit the test, and run it again.",
                captured.parent,
            )


def find_uncommitted(state: Path, wanted: str) -> Path | None:
    """The patch or the file of that checksum, if a run in this state folder still has it."""
    files = state.glob(f"runs/*/{_UNCOMMITTED}/{wanted}")
    return next((file for file in files if checksum(file) == wanted), None)


def _can_be_copied(file: Path, at_the_start: str) -> bool:
    is_small = file.is_file() and not file.is_symlink() and file.stat().st_size <= _LARGEST_COPY
    return is_small and checksum(file) == at_the_start


def _keep_uncommitted(files: dict[str, Path], workspace: Workspace) -> None:
    run = workspace.run
    folder = run.folder.path / _UNCOMMITTED
    # The folder is private, since a lab may share the state folder.
    folder.mkdir(mode=0o700, exist_ok=True)
    if run.patch and run.source.changes:
        (folder / run.source.changes).write_bytes(run.patch)
    for name, file in files.items():
        remove(folder / name)  # an earlier leg's copy may be read-only
        shutil.copy(file, folder / name)


def _rows(samples: Iterable[Sample]) -> int:
    return sum(1 if sample.table is None else len(sample.table) for sample in samples)
