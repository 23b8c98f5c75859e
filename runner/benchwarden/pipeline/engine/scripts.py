"""Runs a numbered script: the runner's side of the protocol in docs/scripts.md.

To measure their noise, scripts also run on batches of the samples, in folders of their own.
"""

import json
import math
import os
import random
import re
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePath
from typing import Any

import benchwarden.script
from benchwarden.definitions.files.scripts import Script, Stage
from benchwarden.errors import PlatformError, UserError, writing
from benchwarden.execution.steps import StepFailed
from benchwarden.execution.worker.disk import link_or_copy, remove
from benchwarden.execution.worker.journal import Record
from benchwarden.execution.worker.secrets import Secrets
from benchwarden.execution.worker.system import bash, link_or_mirror, link_package
from benchwarden.pipeline.engine.request_validation import validate_request
from benchwarden.pipeline.engine.seeds import LARGEST_SEED
from benchwarden.pipeline.engine.workspace import Workspace
from benchwarden.pipeline.records.batches import Batching, RunOnBatch
from benchwarden.pipeline.records.cell_rows import Sample, finished_samples, of_draw
from benchwarden.pipeline.records.journal_state import JournalState, Origin
from benchwarden.pipeline.records.requests import RecordValue, Request, read_requests
from benchwarden.pipeline.records.samples_csv import write_samples
from benchwarden.result.model import FailedStep
from benchwarden.result.state import State

_ON_BATCHES = "-on-batches"
"""The suffix of a script's log name when it runs on batches of the samples."""
_LARGEST_COPY = 1_000_000
_CLIENT = "client"


def run_script(
    script: Script, draw: int, seed: int, workspace: Workspace, journal: JournalState
) -> Record:
    """Return the script's journal record. Raises StepFailed if it fails."""
    # Closing scripts read the latest draw.
    newest = 2 if script.number >= Stage.FINALIZE else draw
    samples = list(of_draw(finished_samples(journal), journal, newest))
    folder, kept = workspace.folder / "script-files", workspace.kept
    state = _state_before(script, newest, workspace, journal)
    files = _write_inputs(folder, workspace, samples, state)
    if newest > 1 and journal.second_draw:
        kept = _kept_of(samples, workspace, folder / "kept")
    own = {"KEPT": kept, "WORK": workspace.work, "DRAW": draw, "BATCH": 0, "SEED": seed}
    secrets = _call(script, workspace, own | files)
    try:
        given = read_requests(files["REQUESTS"])
        valid = [request for each in given for request in validate_request(each, workspace)]
        left = _state_left(files["SCRIPT_STATE"])
    except UserError as error:
        reason = secrets.mask(str(error))
        step = FailedStep(name=script.name, command=str(script.path), reason=reason)
        raise StepFailed(_failure_state(script), step) from None
    origin, requests = (script.name, draw), [_masked(each, secrets) for each in valid]
    return {"kind": "script", "origin": origin, "seed": seed, "requests": requests, "state": left}


def _call(script: Script, workspace: Workspace, own: Mapping[str, object]) -> Secrets:
    """`own` are this call's `BENCHWARDEN_` variables. Returns the secrets that the script saw."""
    env = workspace.env | _variables(workspace, own) | _importable(workspace)
    env = workspace.variables.downloads() | env if script.number == Stage.BUILD else env
    arguments = _arguments(workspace.test.folder / script.name, workspace)
    name = script.name + _ON_BATCHES if own["BATCH"] else script.name
    work, kept, requests = (Path(str(own[key])) for key in ("WORK", "KEPT", "REQUESTS"))
    built = workspace.built_folders if script.number == Stage.BUILD else []
    workspace.steps.run(
        *(name, arguments, work, env, _failure_state(script)),
        readable=[kept, workspace.folder / _CLIENT],
        writable=[work, requests.parent, *built],
    )
    return workspace.variables.secrets(env)


def _failure_state(script: Script) -> State:
    return State.BUILD_FAILED if script.number == Stage.BUILD else State.SCRIPT_FAILED


def _masked(request: Request, secrets: Secrets) -> dict[str, Any]:
    """Mask secrets in free text. The other fields are names that must match the test's."""
    text = ("command", "rows", "metric", "reason", "caption", "title", "markdown")
    return {key: secrets.mask_json(to) if key in text else to for key, to in vars(request).items()}


def _arguments(script: Path, workspace: Workspace) -> list[str]:
    interpreter, *options = {
        ".py": [workspace.values["python"], "-u"],
        ".sh": ["bash", "-eo", "pipefail"],
        ".r": ["Rscript"],
    }[script.suffix.lower()]
    if interpreter == "bash" and workspace.environment.container:  # which may have only sh
        return [interpreter, *options, str(script)]
    name = bash(workspace.env) if interpreter == "bash" else interpreter
    if not (found := workspace.variables.launcher.which(name, workspace.env)):
        raise PlatformError(f"{script.name} needs {interpreter}, which is not on PATH. Install it.")
    return [found, *options, str(script)]


def _state_before(
    script: Script, draw: int, workspace: Workspace, journal: JournalState
) -> dict[str, Any]:
    """The state that the previous script left. A second draw starts from the build's state."""
    earlier = [each for each in workspace.test.scripts if each.order < script.order]
    if not earlier:
        return {}
    runs = (run for origin, run in journal.scripts.items() if origin.stage == earlier[-1].name)
    return list(runs)[:draw][-1].state


def _write_inputs(
    folder: Path, workspace: Workspace, samples: list[Sample], state: dict[str, Any]
) -> dict[str, Path]:
    test = workspace.test
    data = {name: str(path) for name, path in workspace.data.items()}
    settings = {"targets": test.targets, "variants": test.variants, "data": data}
    texts = {
        "targets.txt": "".join(f"{name}\n" for name in test.targets),
        "variants.txt": "".join(f"{name}\n" for name in test.variants),
        "settings.json": json.dumps(settings),
        "script_state.json": json.dumps(state),
        "requests.txt": "",
    }
    folder.mkdir(exist_ok=True)
    for name in [*texts, "samples.csv"]:
        remove(folder / name)  # the last script may have left a link in its place
    with writing(folder):
        for name, text in texts.items():
            (folder / name).write_text(text, encoding="utf-8", newline="\n")
        write_samples(folder / "samples.csv", samples, for_spreadsheets=False)
    return {Path(name).stem.upper(): folder / name for name in [*texts, "samples.csv"]}


def _kept_of(samples: list[Sample], workspace: Workspace, view: Path) -> Path:
    """A folder with the kept files of these samples only, so that no script sees both draws."""
    remove(view)
    view.mkdir()
    for kept in filter(Path.is_dir, (Path(workspace.kept_in(each.key)) for each in samples)):
        shutil.copytree(kept, view / kept.relative_to(workspace.kept), copy_function=link_or_copy)
    return view


def _variables(workspace: Workspace, own: Mapping[str, object]) -> dict[str, str]:
    values = {
        **{re.sub(r"\W", "_", name).upper(): value for name, value in workspace.values.items()},
        "DEBUG": int(workspace.run.settings.debug),
        "CPUS": workspace.run.settings.jobs,
        **own,
    }
    return {f"BENCHWARDEN_{name}": str(value) for name, value in values.items()}


def _importable(workspace: Workspace) -> dict[str, str]:
    """Let any Python import benchwarden, without exposing benchwarden's own dependencies."""
    link = workspace.folder / _CLIENT / "benchwarden"
    link.parent.mkdir(exist_ok=True)
    remove(link)
    link_package(Path(benchwarden.script.__file__).parent, link)
    paths = filter(None, [workspace.env.get("PYTHONPATH"), str(link.parent)])
    return {"PYTHONPATH": os.pathsep.join(paths)}


def _state_left(path: Path) -> dict[str, Any]:
    try:
        state = json.loads(path.read_bytes())
    except (OSError, ValueError):
        state = None
    if not isinstance(state, dict):
        raise UserError("its state is not a JSON object. Keep to text, numbers, lists and dicts.")
    return state


def work_before_samples(workspace: Workspace, journal: JournalState) -> Record:
    """The size and time of each work file, for the journal's first batch record."""
    test, work = workspace.test, workspace.work
    if journal.planned or test.keys.deterministic or not test.scripts_may_give_numbers:
        return {}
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
        problem = failure.reason.replace(_ON_BATCHES, "", 1).rstrip(".")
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
    state = _state_before(run.scripts[0], 1, workspace, journal)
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
        files = _write_inputs(inputs, workspace, samples, state)
        given = {"KEPT": kept, "WORK": work, "DRAW": 1, "BATCH": run.position + 1}
        given |= {"SEED": generator.randint(1, LARGEST_SEED), **files}
        _call(script, workspace, given)
        for request in read_requests(files["REQUESTS"]):
            if isinstance(request, RecordValue):
                valid = validate_request(request, workspace)
                yield from ((script.name, e) for e in valid if isinstance(e, RecordValue))
        state = _state_left(files["SCRIPT_STATE"])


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
                link_or_mirror(real, own)  # the scripts' real run did not write to it either
            elif real.is_file():
                own.write_bytes(_with_moved_paths(real.read_bytes(), work, copy))
                shutil.copystat(real, own)


def _with_moved_paths(content: bytes, old: PurePath, new: PurePath) -> bytes:
    """A Windows path may be written with either slash, and JSON doubles a backslash."""
    spellings = {
        os.fsencode(spell(old)): os.fsencode(spell(new))
        for spell in (str, PurePath.as_posix, lambda path: json.dumps(str(path))[1:-1])
    }
    return re.sub(b"|".join(map(re.escape, spellings)), lambda found: spellings[found[0]], content)


def _stamp(path: Path) -> list[int]:
    """A file's size and time, or nothing for a folder."""
    found = path.lstat()
    return [] if path.is_dir() and not path.is_symlink() else [found.st_size, found.st_mtime_ns]
