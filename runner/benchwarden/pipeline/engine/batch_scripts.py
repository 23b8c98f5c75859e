"""Runs the scripts on one batch of the samples, in folders apart from their real run."""

import json
import math
import os
import random
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path

from benchwarden.definitions.files.scripts import Stage
from benchwarden.errors import UserError
from benchwarden.execution.steps import StepFailed
from benchwarden.execution.worker.disk import remove
from benchwarden.execution.worker.journal import Record
from benchwarden.pipeline.engine import scripts
from benchwarden.pipeline.engine.request_validation import validate_request
from benchwarden.pipeline.engine.seeds import LARGEST_SEED
from benchwarden.pipeline.engine.workspace import Workspace
from benchwarden.pipeline.records.batches import Batching, RunOnBatch, may_need_batches
from benchwarden.pipeline.records.journal_state import JournalState, Origin
from benchwarden.pipeline.records.requests import RecordValue, read_requests
from benchwarden.result.state import State

_LARGEST_COPY = 1_000_000


def work_before_samples(workspace: Workspace, journal: JournalState) -> Record:
    """The size and time of each work file, for the journal's first batch record."""
    if journal.planned or not may_need_batches(workspace.test):
        return {}
    work = workspace.work
    return {"work": {str(path.relative_to(work)): _stamp(path) for path in work.rglob("*")}}


def run_on_batch(run: RunOnBatch, workspace: Workspace, journal: JournalState) -> Record:
    """Return the batch's journal record. A script that fails here does not fail the test."""
    # "part" is as long as "work", so that paths can be replaced even inside a pickle.
    work = workspace.work.with_name("part")
    inputs = workspace.folder / "batch-files"
    values: list[tuple[str, str, str | None, str, float]] = []
    problem = None
    remove(work)
    remove(inputs)
    try:
        for script, each in _records(run, work, inputs, workspace, journal):
            if math.isfinite(each.value):
                values.append((script, each.metric, each.variant, each.target, each.value))
    except StepFailed as failure:
        if failure.state is State.ERROR:
            raise
        problem = failure.reason.replace(scripts.ON_BATCHES, "", 1).rstrip(".")
    except UserError as error:
        problem = workspace.secrets.mask(str(error)).rstrip(".")
    finally:
        remove(work)
        remove(inputs)
    return {
        "kind": "script_batch",
        "closing": run.scripts[-1].number >= Stage.FINALIZE,
        "size": run.size,
        "values": values,
        "problem": problem,
    }


def _records(
    run: RunOnBatch, work: Path, inputs: Path, workspace: Workspace, journal: JournalState
) -> Iterator[tuple[str, RecordValue]]:
    kept, batching = inputs / "kept", Batching(journal)
    _restore(journal.work_before_samples, workspace.work, work)
    kept.mkdir(parents=True)
    # A path that an earlier script handed on must not lead into the real work folder.
    real, own = (json.dumps(str(each))[1:-1] for each in (workspace.work, work))
    state = scripts.state_before(run.scripts[0], 1, workspace, journal)
    state = json.loads(json.dumps(state).replace(real, own))
    seen: set[Origin] = set()
    for script in run.scripts:
        stages = batching.stages_before(script)
        samples = [each for each in run.samples if journal.planned[each.key].origin in stages]
        new = (each.key for each in samples if journal.planned[each.key].origin not in seen)
        for of_sample in filter(Path.is_dir, map(Path, map(workspace.kept_in, new))):
            shutil.copytree(of_sample, kept / of_sample.relative_to(workspace.kept), symlinks=True)
        seen = stages
        seed = journal.scripts[Origin(script.name, 1)].seed
        generator = random.Random(f"{seed} {run.size} {run.position}")
        files = scripts.write_inputs(inputs, workspace, samples, state)
        given = {"KEPT": kept, "WORK": work, "DRAW": 1, "BATCH": run.position + 1}
        given |= {"SEED": generator.randint(1, LARGEST_SEED), **files}
        scripts.call(script, workspace, given)
        for request in read_requests(files["REQUESTS"]):
            if isinstance(request, RecordValue):
                valid = validate_request(request, workspace)
                yield from ((script.name, e) for e in valid if isinstance(e, RecordValue))
        state = scripts.state_left(files["SCRIPT_STATE"])


def _restore(listed: Mapping[str, list[int]], work: Path, copy: Path) -> None:
    """Copy the work files from before the samples. Later ones may depend on all samples."""
    copy.mkdir(parents=True)
    for name, stamp in listed.items():
        real, own = work / name, copy / name
        if not stamp:
            own.mkdir(parents=True, exist_ok=True)
        elif os.path.lexists(real) and _stamp(real) == stamp:
            if real.is_symlink():
                own.symlink_to(str(real.readlink()).replace(str(work), str(copy)))
            elif stamp[0] > _LARGEST_COPY:
                own.symlink_to(real)  # the scripts' real run did not write to it either
            elif real.is_file():
                own.write_bytes(real.read_bytes().replace(bytes(work), bytes(copy)))
                shutil.copystat(real, own)


def _stamp(path: Path) -> list[int]:
    """A file's size and time, or nothing for a folder."""
    found = path.lstat()
    return [] if path.is_dir() and not path.is_symlink() else [found.st_size, found.st_mtime_ns]
