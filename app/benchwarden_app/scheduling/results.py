"""Collecting the results from a leg's artifact."""

from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from benchwarden.github.action import artifact
from benchwarden.github.action.artifact import JobRecord, StopCause
from benchwarden.github.transport import Refused
from benchwarden.github.verdict_rules import wrong_base
from benchwarden.report.markup import clip
from benchwarden.result.model import Result
from benchwarden.result.state import State
from benchwarden.result.store import RESULT_FILE
from benchwarden.result.upgrade import parse_result
from benchwarden.words import legible
from benchwarden_app.context import Work
from benchwarden_app.github.payloads import Artifact, WorkflowRun
from benchwarden_app.scheduling import runs
from benchwarden_app.scheduling.archive import Archive, BadArchive, opened
from benchwarden_app.store.runs import REASON_BYTES, RunKind, StoredFile, StoredResult, StoredRun

Model = TypeVar("Model", bound=BaseModel)

_ENDS = {
    "cancelled": "was cancelled",
    "timed_out": "ran out of time",
    "startup_failure": "could not start",
    "success": "ended",
}


def collect(work: Work, run: StoredRun, workflow: WorkflowRun) -> None:
    """Store a leg's results, and finish the run unless it needs another leg."""
    end = _ENDS.get(workflow.conclusion or "", "failed")
    died = f"The workflow run {end} without a result for this test. Its log may say why."
    try:
        job = _take_artifact(work, run, workflow)
    except (BadArchive, Refused) as error:
        return runs.finish(work, run, State.ERROR, str(error))
    # Another driver holds the run, perhaps that of a leg which GitHub reported as dead.
    is_busy = job and job.cause is StopCause.ALREADY_RUNNING
    if job and job.problem and not is_busy:
        state = State.SCRIPT_FAILED if job.cause is StopCause.COMMIT else State.ERROR
        return runs.finish(work, run, state, clip(job.problem, REASON_BYTES))
    waiting = [each for each in run.results if each.state.is_unfinished]
    told = job and all(each.test in job.tests for each in waiting)
    if waiting and workflow.conclusion == "success" and (is_busy or told):
        return runs.update_checks(work, run)
    return runs.finish(work, run, State.ERROR, died)


def keep_verdicts(work: Work, run: StoredRun, workflow: WorkflowRun) -> None:
    """Store the verdicts of a leg that reached them before it could be cancelled.

    Otherwise a later leg, on a runner without the state folder, would give a failure a second try.
    """
    before = [each.state for each in run.results]
    with suppress(BadArchive, Refused):
        _take_artifact(work, run, workflow, only_verdicts=True)
    after = [each.state for each in run.results]
    if after != before and not any(state.is_unfinished for state in after):
        runs.close(work, run)


def _take_artifact(
    work: Work, run: StoredRun, workflow: WorkflowRun, only_verdicts: bool = False
) -> JobRecord | None:
    """Store the artifact's results. The returned job lists only the tests that have one."""
    artifacts = work.github.artifacts(workflow.id)
    if not (extract := _newest(artifacts, artifact.EXTRACT_PREFIX)):
        return None
    page = _newest(artifacts, artifact.PAGE_PREFIX)
    with opened(extract.size_in_bytes, work.github.download(extract)) as archive:
        if not (job := _parse(archive, artifact.JOB_FILE, JobRecord.model_validate_json)):
            raise BadArchive(f"the archive has no {artifact.JOB_FILE}")
        # A verdict is final, even if a runner without the state folder has run the test again.
        waiting = [
            stored
            for stored in run.results
            if stored.state.is_unfinished or (only_verdicts and not stored.state.has_verdict)
        ]
        found = {stored: _result(archive, stored) for stored in waiting}
        for stored, result in found.items():
            if result and (result.state.has_verdict or not only_verdicts):
                stored.report_url = f"{workflow.html_url}/artifacts/{page.id}" if page else None
                _store(work, archive, stored, result)
    job.tests = [stored.test for stored, result in found.items() if result]
    return job


def _newest(artifacts: list[Artifact], prefix: str) -> Artifact | None:
    named = (each for each in artifacts if each.name.startswith(prefix) and not each.expired)
    return max(named, key=lambda each: each.id, default=None)


def _result(archive: Archive, stored: StoredResult) -> Result | None:
    run = stored.run
    result = _parse(archive, artifact.packed_name(f"{stored.test}/{RESULT_FILE}"), parse_result)
    if result is None:
        return None
    if (result.test, result.run.id, result.run.head) != (stored.test, run.key, run.head):
        raise BadArchive(f"the result of {stored.test} is of another test, run or commit")
    if result.run.is_partial or result.run.debug:
        raise BadArchive(f"the result of {stored.test} is of a partial run or a debug run")
    if run.kind is not RunKind.BISECT and (problem := wrong_base(result, run.base)):
        raise BadArchive(problem)
    return result


def _parse(archive: Archive, name: str, parse: Callable[[bytes], Model]) -> Model | None:
    content = archive.read(name)
    try:
        return None if content is None else parse(content)
    except ValidationError as error:
        where = clip(".".join(map(str, error.errors()[0]["loc"])), 100) or "its syntax"
        raise BadArchive(
            f"{name} is not valid ({where}). If the action is newer than the App, upgrade the App"
        ) from None


def _store(work: Work, archive: Archive, stored: StoredResult, result: Result) -> None:
    if not result.state.is_unfinished:
        names = {n: artifact.packed_name(f"{stored.test}/{n}") for n in artifact.EXTRACT_FILES}
        for name, path in names.items():
            if (content := archive.read(path)) is not None:
                file = StoredFile(result_id=stored.id, name=name)
                file.content = content
                work.session.merge(file)
        stored.finished_at = work.now
    stored.state, stored.reason = result.state, clip(legible(result.reason), REASON_BYTES)
    stored.cpu_hours = max(result.cpu_hours, 0)
    stored.document = result.model_dump_json()
