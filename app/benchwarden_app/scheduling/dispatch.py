"""Dispatching a leg's workflow exactly once, although GitHub's API has no idempotency key."""

from datetime import timedelta

from benchwarden.execution.backend import backend_class
from benchwarden.github.job_request import HOSTED_RUNNER, JobRequest, Operation
from benchwarden.github.transport import Refused, Unavailable
from benchwarden_app.context import RetryLater, Work
from benchwarden_app.scheduling.queue import platform_of
from benchwarden_app.store.runs import Leg, RunKind, StoredRun

GRACE = timedelta(minutes=3)
"""A dispatch that GitHub does not list after this long is treated as lost."""
LOOK_AGAIN = timedelta(seconds=20)


def find(work: Work, run: StoredRun, leg: Leg) -> None:
    """Look for the workflow run of an unanswered dispatch, and retry while it may still appear."""
    if leg.sent_at and not leg.workflow_run:
        asked_at = work.now
        if found := work.github.dispatched(job_request(work, run, leg).title, leg.created_at):
            leg.workflow_run = found[0].id
        elif asked_at < leg.sent_at + GRACE:
            raise RetryLater(LOOK_AGAIN)
        else:
            leg.sent_at = None


def send(work: Work, run: StoredRun, leg: Leg) -> None:
    # This is committed before the request, so after a crash `find` runs before a new dispatch.
    leg.sent_at = work.now
    try:
        request = job_request(work, run, leg)
        leg.workflow_run = work.github.dispatch(work.repository.default_branch, request)
    except (Refused, Unavailable) as error:
        certainly_not = isinstance(error, Refused) or error.pause is not None
        leg.sent_at = None if certainly_not else work.now
        work.session.commit()
        raise


def on_cluster(work: Work, run: StoredRun) -> bool:
    """Whether the run's jobs outlive a leg."""
    return backend_class(platform_of(work, run.platform).executor).outlives_driver


def job_request(work: Work, run: StoredRun, leg: Leg) -> JobRequest:
    operation: Operation = "bisect" if run.kind is RunKind.BISECT else "run"
    return JobRequest(
        operation="cancel" if leg.cancels else operation,
        id=run.key,
        leg=leg.number,
        head=run.head,
        base=run.base,
        tests=[result.test for result in run.results],
        platform=run.platform,
        runs_on=platform_of(work, run.platform).runs_on or [HOSTED_RUNNER],
        trusted=run.trusted,
        low_priority=run.kind.is_background,
        # The end of a leg stops local samples, so one that is longer than a leg would never finish.
        max_wait=work.app.config.leg.total_seconds() if on_cluster(work, run) else None,
    )
