"""Runs a numbered script: the runner's side of the protocol in docs/scripts.md."""

import json
import os
import re
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import benchwarden.script
from benchwarden.definitions.files.scripts import Script, Stage
from benchwarden.errors import PlatformError, UserError, writing
from benchwarden.execution.steps import StepFailed
from benchwarden.execution.worker.disk import link_or_copy, remove
from benchwarden.execution.worker.journal import Record
from benchwarden.execution.worker.secrets import Secrets
from benchwarden.pipeline.engine.request_validation import validate_request
from benchwarden.pipeline.engine.workspace import Workspace
from benchwarden.pipeline.records.cell_rows import Sample, finished_samples, of_draw
from benchwarden.pipeline.records.journal_state import JournalState
from benchwarden.pipeline.records.requests import Request, read_requests
from benchwarden.pipeline.records.samples_csv import write_samples
from benchwarden.result.model import FailedStep
from benchwarden.result.state import State

ON_BATCHES = "-on-batches"
"""The suffix of a script's log name when it runs on batches of the samples."""


def run_script(
    script: Script, draw: int, seed: int, workspace: Workspace, journal: JournalState
) -> Record:
    """Return the script's journal record. Raises StepFailed if it fails."""
    # Closing scripts read the latest draw.
    newest = 2 if script.number >= Stage.FINALIZE else draw
    samples = list(of_draw(finished_samples(journal), journal, newest))
    folder, kept = workspace.folder / "script-files", workspace.kept
    state = state_before(script, newest, workspace, journal)
    files = write_inputs(folder, workspace, samples, state)
    if newest > 1 and journal.second_draw:
        kept = _kept_of(samples, workspace, folder / "kept")
    own = {"KEPT": kept, "WORK": workspace.work, "DRAW": draw, "BATCH": 0, "SEED": seed}
    secrets = call(script, workspace, own | files)
    try:
        given = read_requests(files["REQUESTS"])
        valid = [request for each in given for request in validate_request(each, workspace)]
        left = state_left(files["SCRIPT_STATE"])
    except UserError as error:
        reason = secrets.mask(str(error))
        step = FailedStep(name=script.name, command=str(script.path), reason=reason)
        raise StepFailed(_failure_state(script), step) from None
    origin, requests = (script.name, draw), [_masked(each, secrets) for each in valid]
    return {"kind": "script", "origin": origin, "seed": seed, "requests": requests, "state": left}


def call(script: Script, workspace: Workspace, own: Mapping[str, object]) -> Secrets:
    """`own` are this call's `BENCHWARDEN_` variables. Returns the secrets that the script saw."""
    env = workspace.env | _variables(workspace, own) | _importable(workspace)
    env = workspace.variables.downloads() | env if script.number == Stage.BUILD else env
    arguments = _arguments(workspace.test.folder / script.name, workspace)
    name = script.name + ON_BATCHES if own["BATCH"] else script.name
    workspace.steps.run(name, arguments, Path(str(own["WORK"])), env, _failure_state(script))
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
    if not (found := shutil.which(interpreter, path=workspace.env["PATH"])):
        raise PlatformError(f"{script.name} needs {interpreter}, which is not on PATH. Install it.")
    return [found, *options, str(script)]


def state_before(
    script: Script, draw: int, workspace: Workspace, journal: JournalState
) -> dict[str, Any]:
    """The state that the previous script left. A second draw starts from the build's state."""
    earlier = [each for each in workspace.test.scripts if each.order < script.order]
    if not earlier:
        return {}
    runs = (run for origin, run in journal.scripts.items() if origin.stage == earlier[-1].name)
    return list(runs)[:draw][-1].state


def write_inputs(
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
    with writing(folder):
        for name, text in texts.items():
            (folder / name).write_text(text, encoding="utf-8")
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
    link = workspace.folder / "client" / "benchwarden"
    link.parent.mkdir(exist_ok=True)
    link.unlink(missing_ok=True)
    link.symlink_to(Path(benchwarden.script.__file__).parent)
    paths = filter(None, [workspace.env.get("PYTHONPATH"), str(link.parent)])
    return {"PYTHONPATH": os.pathsep.join(paths)}


def state_left(path: Path) -> dict[str, Any]:
    try:
        state = json.loads(path.read_bytes())
    except (OSError, ValueError):
        state = None
    if not isinstance(state, dict):
        raise UserError("its state is not a JSON object. Keep to text, numbers, lists and dicts.")
    return state
