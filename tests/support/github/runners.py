"""A stand-in for the action. It ends a dispatched workflow run with made-up results."""

import base64

from benchwarden.github.action.artifact import EXTRACT_PREFIX, JOB_FILE, PAGE_PREFIX, JobRecord
from benchwarden.result.model import Result
from tests.support.github.results import result


def waiting(repo, operation=None):
    """The workflow runs that have not ended, the oldest first."""
    live = (run for run in repo.workflow_runs if run.status != "completed")
    return [run for run in live if operation in (None, run.job["operation"])]


def files_of(run, states=None, job=None, **fields):
    """What the action would upload for the App.

    `states` has a state, a `Result`, or None for no result, by test. The others pass.
    `job` changes the job's record, and `fields` every result.
    """
    order = run.job
    about = {"name": "job", "attempt": 1, "platform": order["platform"], "tests": order["tests"]}
    files = {JOB_FILE: JobRecord(patterns=order["tests"], **about | (job or {})).model_dump_json()}
    for test in order["tests"]:
        if not (made := (states or {}).get(test, "passed")):
            continue
        if not isinstance(made, Result):
            made = result(test, made, **fields)
        info = {key: order[key] for key in ("id", "head", "base", "trusted")}
        made = made.model_copy(update={"run": made.run.model_copy(update=info)})
        files[f"results/{test}/result.json"] = made.model_dump_json()
        files[f"results/{test}/index.html"] = f"<h1>The page of {test}</h1>"
    return files


def deliver(run, files, conclusion="success"):
    """`files` are texts by name, or the bytes of an archive."""
    if not isinstance(files, bytes):
        files = {name: base64.b64encode(text.encode()).decode() for name, text in files.items()}
    run.repo.artifacts[str(run.id)] = {f"{PAGE_PREFIX}1.html": {}, f"{EXTRACT_PREFIX}1": files}
    run.end(conclusion)


def finish(run, states=None, job=None, **fields):
    if run.job["operation"] == "cancel":
        run.end("success")
    else:
        deliver(run, files_of(run, states, job, **fields))
