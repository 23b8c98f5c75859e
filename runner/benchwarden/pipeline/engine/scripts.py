"""Running a numbered script: the runner's side of the protocol in docs/scripts.md."""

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
from benchwarden.execution.worker.disk import remove
from benchwarden.execution.worker.journal import Record
from benchwarden.execution.worker.secrets import Secrets
from benchwarden.pipeline.engine.request_validation import vet
from benchwarden.pipeline.engine.workspace import Workspace
from benchwarden.pipeline.records.cell_rows import Sample, finished_samples, of_draw
from benchwarden.pipeline.records.journal_state import JournalState
from benchwarden.pipeline.records.requests import Request, read_requests
from benchwarden.pipeline.records.samples_csv import write_samples
from benchwarden.result.model import FailedStep
from benchwarden.result.state import State

ON_BATCHES = "-on-batches"
"""Ends the name of a script's log, for its runs on batches of the samples."""


def run_script(
    script: Script, draw: int, seed: int, workspace: Workspace, journal: JournalState
) -> Record:
    """The journal's record of a script that succeeded."""
    # What the closing scripts read is the newest there is.
    newest = 2 if script.number >= Stage.FINALIZE else draw
    samples = list(of_draw(finished_samples(journal), journal, newest))
    folder, kept = workspace.folder / "script-files", workspace.kept
    files = lay_out(folder, workspace, samples, state_before(script, newest, workspace, journal))
    if newest > 1 and journal.second_draw:
        kept = _kept_of(samples, workspace, folder / "kept")
    own = {"KEPT": kept, "WORK": workspace.work, "DRAW": draw, "BATCH": 0, "SEED": seed}
    secrets = call(script, workspace, own | files)
    try:
        given = read_requests(files["REQUESTS"])
        vetted = [request for each in given for request in vet(each, workspace)]
        left = state_left(files["SCRIPT_STATE"])
    except UserError as error:
        reason = secrets.mask(str(error))
        step = FailedStep(name=script.name, command=str(script.path), reason=reason)
        raise StepFailed(_failing(script), step) from None
    origin, requests = (script.name, draw), [_masked(each, secrets) for each in vetted]
    return {"kind": "script", "origin": origin, "seed": seed, "requests": requests, "state": left}


def call(script: Script, workspace: Workspace, own: Mapping[str, object]) -> Secrets:
    """`own` are this call's `BENCHWARDEN_` variables. Returns the secrets that the script saw."""
    env = workspace.env | _variables(workspace, own) | _importable(workspace)
    env = workspace.downloads | env if script.number == Stage.BUILD else env
    arguments = _arguments(workspace.test.folder / script.name, workspace)
    name = script.name + ON_BATCHES * bool(own["BATCH"])
    workspace.steps.run(name, arguments, Path(str(own["WORK"])), env, _failing(script))
    return workspace.variables.secrets(env)


def _failing(script: Script) -> State:
    return State.BUILD_FAILED if script.number == Stage.BUILD else State.SCRIPT_FAILED


def _masked(request: Request, secrets: Secrets) -> dict[str, Any]:
    """The other fields are names that the test or its files must match."""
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
    """What the script before it left. The second draw starts over from where the build ended."""
    earlier = [each for each in workspace.test.scripts if each.order < script.order]
    if not earlier:
        return {}
    runs = (run for origin, run in journal.scripts.items() if origin.stage == earlier[-1].name)
    return list(runs)[:draw][-1].state


def lay_out(
    folder: Path, workspace: Workspace, samples: list[Sample], state: dict[str, Any]
) -> dict[str, Path]:
    test = workspace.test
    data = {name: str(path) for name, path in workspace.data.items()}
    texts = {
        "targets.txt": "".join(f"{name}\n" for name in test.targets),
        "variants.txt": "".join(f"{name}\n" for name in test.variants),
        "settings.json": json.dumps(
            {"targets": test.targets, "variants": test.variants, "data": data}
        ),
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
    """A script that saw the files of both draws would count double, or take the best of both."""
    remove(view)
    view.mkdir()
    for kept in filter(Path.is_dir, (Path(workspace.kept_in(each.key)) for each in samples)):
        shutil.copytree(kept, view / kept.relative_to(workspace.kept), copy_function=_link)
    return view


def _link(file: str, link: str) -> None:
    try:
        os.link(file, link)
    except OSError:  # some parallel file systems have no hard links
        shutil.copyfile(file, link)


def _variables(workspace: Workspace, own: Mapping[str, object]) -> dict[str, str]:
    values = {
        **{re.sub(r"\W", "_", name).upper(): value for name, value in workspace.values.items()},
        "DEBUG": int(workspace.run.settings.debug),
        "CPUS": workspace.run.settings.jobs,
        **own,
    }
    return {f"BENCHWARDEN_{name}": str(value) for name, value in values.items()}


def _importable(workspace: Workspace) -> dict[str, str]:
    """Lets any Python import benchwarden, without showing it benchwarden's own dependencies."""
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
