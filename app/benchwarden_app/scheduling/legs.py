"""Following a run from leg to leg, and a cancellation until the cluster confirms it."""

import logging
from datetime import timedelta

from benchwarden.github.templates import WORKFLOW_FILE
from benchwarden.github.transport import Refused
from benchwarden.result.state import State
from benchwarden_app.context import RetryLater, Work
from benchwarden_app.github.payloads import WorkflowRun
from benchwarden_app.scheduling import dispatch, results, runs
from benchwarden_app.scheduling.dispatch import GRACE, LOOK_AGAIN
from benchwarden_app.scheduling.queue import LONGEST_RUN, platform_of
from benchwarden_app.store.runs import LONG_WAIT_FOR_RUNNER, Leg, RunStatus, StoredRun

log = logging.getLogger(__name__)

_LONGEST_WAIT = timedelta(hours=24)
"""GitHub's own limit for a job that no runner takes."""
_BETWEEN_LEGS = timedelta(minutes=1)
_BETWEEN_CANCELLATIONS = timedelta(hours=1)


def follow(work: Work, run: int) -> None:
    """Advance a run. A webhook or the repair pass queues this again when a workflow has ended."""
    followed = work.session.get_one(StoredRun, run)
    while leg := _open_leg(followed) or _next_leg(work, followed):
        if not _advance(work, followed, leg):
            return
        leg.ended_at = work.now


def _open_leg(run: StoredRun) -> Leg | None:
    return run.legs[-1] if run.legs and not run.legs[-1].ended_at else None


def _next_leg(work: Work, run: StoredRun) -> Leg | None:
    if run.stopping and not _may_have_jobs(work, run):
        _stopped(work, run)
    if not (run.stopping or run.status is RunStatus.RUNNING):
        return None
    repeats = run.legs and run.legs[-1].cancels == run.stopping
    if repeats and (left := run.legs[-1].created_at + _pause(work, run) - work.now) > timedelta():
        raise RetryLater(left)
    run.legs.append(Leg(number=len(run.legs) + 1, cancels=run.stopping, created_at=work.now))
    return run.legs[-1]


def _pause(work: Work, run: StoredRun) -> timedelta:
    """The least time between the starts of two legs, so that legs which end at once do not loop."""
    if not run.stopping:
        return min(_BETWEEN_LEGS, work.app.config.leg)
    tries = sum(leg.cancels for leg in run.legs)
    return min(_BETWEEN_LEGS * (1 << min(tries - 1, 10)), _BETWEEN_CANCELLATIONS)


def _may_have_jobs(work: Work, run: StoredRun) -> bool:
    sent = [leg.sent_at for leg in run.legs if leg.sent_at and not leg.cancels]
    # No scheduler keeps a job for ever.
    return bool(sent) and dispatch.on_cluster(work, run) and work.now < sent[-1] + LONGEST_RUN


def _stopped(work: Work, run: StoredRun) -> None:
    run.stopping = False
    work.add_task("schedule")


def _advance(work: Work, run: StoredRun, leg: Leg) -> bool:
    """Dispatch, check or collect a leg. Returns whether it is over."""
    dispatch.find(work, run, leg)
    unwanted = run.stopping and not leg.cancels
    if not leg.workflow_run:
        return unwanted or _send(work, run, leg)
    workflow = work.github.workflow_run(leg.workflow_run)
    if workflow is None:
        if work.now < (leg.sent_at or leg.created_at) + GRACE:
            raise RetryLater(LOOK_AGAIN)
        _fail(work, run, leg, "Its workflow run was deleted.")
    elif workflow.status != "completed":
        _check_unfinished(work, run, leg, workflow)
        return False
    elif leg.cancels and workflow.conclusion == "success":
        _stopped(work, run)
    elif leg.cancels:
        _fail(work, run, leg, f"Its workflow run ended as {workflow.conclusion}.")
    elif not unwanted:
        results.collect(work, run, workflow)
    elif run.status is RunStatus.QUEUED or not run.kind.is_background:
        results.keep_verdicts(work, run, workflow)
    return True


def _send(work: Work, run: StoredRun, leg: Leg) -> bool:
    if work.now > leg.created_at + _LONGEST_WAIT:
        _fail(work, run, leg, "GitHub did not start its workflow within 24 hours.")
        return True
    if run.platform and run.platform not in work.settings.platforms:
        _fail(work, run, leg, f"benchwarden.yml no longer has the platform {run.platform}.")
        return True
    try:
        dispatch.send(work, run, leg)
    except Refused as refusal:
        fix = (
            f"The default branch needs the {WORKFLOW_FILE} that `benchwarden init --app` writes, "
            "and it must be enabled."
        )
        _fail(work, run, leg, f"The workflow could not be started. {fix} {refusal}")
        return True
    if not leg.workflow_run:
        raise RetryLater(LOOK_AGAIN)
    what = "its cancellation" if leg.cancels else f"leg {leg.number}"
    runs.log_event(work, run, f"has {what} in workflow run {leg.workflow_run}")
    return False


def _check_unfinished(work: Work, run: StoredRun, leg: Leg, workflow: WorkflowRun) -> None:
    if not (leg.taken_at or leg.cancels):
        _note_runner(work, run, leg, is_taken=workflow.status == "in_progress")
    overdue = workflow.status != "in_progress" and work.now > leg.created_at + _LONGEST_WAIT
    if overdue and not leg.cancels:
        labels = ", ".join(platform_of(work, run.platform).runs_on) or "GitHub's"
        reason = (
            f"No runner took the job within 24 hours. Is one with these labels online: {labels}?"
        )
        runs.cancel(work, run, reason, State.ERROR)
    if overdue or (run.stopping and not leg.cancels):
        work.github.cancel_workflow_run(workflow.id)


def _note_runner(work: Work, run: StoredRun, leg: Leg, is_taken: bool) -> None:
    """The check tells only of a long wait for a runner, since GitHub limits an App's posts."""
    is_long = work.now >= leg.created_at + LONG_WAIT_FOR_RUNNER
    if is_taken:
        leg.taken_at = work.now
    if is_long and not run.kind.is_background:
        work.add_task_once(f"runner {run.key} {leg.number} {is_taken}", "post", head=run.head)


def _fail(work: Work, run: StoredRun, leg: Leg, reason: str) -> None:
    """End the run with an error. Cluster jobs are left running, for a re-run to pick up."""
    if leg.cancels:
        log.warning("%s: run %s is not yet cancelled. %s", work.repository.name, run.key, reason)
    elif run.status is RunStatus.RUNNING:
        runs.finish(work, run, State.ERROR, reason)
