"""Checks the jobs' results against what was asked for, so that a missing one is noticed."""

import re
from collections.abc import Iterator

from benchwarden.definitions.catalog import matches
from benchwarden.github.action.artifact import JobRecord, JobResults
from benchwarden.github.action.plan import APPROVAL_REQUEST, JobPlan
from benchwarden.github.checks import RESUME
from benchwarden.github.context import WorkflowContext
from benchwarden.github.outcome import CommitOutcome, Report
from benchwarden.github.verdict_rules import wrong_base
from benchwarden.words import listing


def gather(plan: JobPlan, deliveries: list[JobResults], context: WorkflowContext) -> CommitOutcome:
    if plan.unapproved and plan.mode == "publish-run":
        url = context.run_url
        return CommitOutcome(context.commit, run_url=url, unapproved=APPROVAL_REQUEST, request="")
    problems = [plan.problem, *(delivery.job.problem for delivery in deliveries)]
    for delivery in deliveries:
        problems += _lost_results(delivery)
        wrong = (wrong_base(result, delivery.job.base) for result in delivery.results)
        problems += (f"{problem}." for problem in wrong if problem)
    missing: list[str] = []
    if plan.wants_run:
        for platform in plan.platforms:
            jobs = [each.job for each in deliveries if each.job.platform == platform]
            missing += _never_run(plan.patterns, jobs, platform)
    return CommitOutcome(
        commit=context.commit,
        reports=tuple(
            Report(result, _page(delivery.job, context))
            for delivery in deliveries
            for result in delivery.results
        ),
        problems=tuple(dict.fromkeys(filter(None, problems))),
        missing=tuple(missing),
        run_url=context.run_url,
        request=plan.request,
    )


def _page(job: JobRecord, context: WorkflowContext) -> str | None:
    """The posts vouch for this link, so a fork must not choose where it leads."""
    name = (job.report_url or "").removeprefix(f"{context.run_url}/artifacts/")
    return job.report_url if not context.from_fork or re.fullmatch(r"\w[\w.-]*", name) else None


def _lost_results(delivery: JobResults) -> Iterator[str]:
    job = delivery.job
    lost = sorted(set(job.tests) - {result.test for result in delivery.results})
    if not job.problem and (lost or not (job.tests or job.elsewhere)):
        yield (
            f"The job{_on(job.platform)} stopped without a result for "
            f"{listing(lost or job.patterns)}. {RESUME}"
        )


def _never_run(patterns: list[str], jobs: list[JobRecord], platform: str) -> Iterator[str]:
    if not jobs:
        yield (
            f"No results came from the job that runs the tests{_on(platform)}. "
            f"It failed, was cancelled or never started: see its log. {RESUME}"
        )
    if not jobs or any(job.problem for job in jobs):
        return
    available = {name for job in jobs for name in job.available or []}
    picked = {name for job in jobs for name in (*job.tests, *job.elsewhere)}
    # Several jobs may have shared out the tests, each with patterns of its own.
    for pattern in sorted(set(patterns).difference(*(job.patterns for job in jobs))):
        wanted = {name for name in available if matches(name, pattern)} or {pattern}
        if left := sorted(wanted - picked):
            yield (
                f"No job ran {listing(left)}{_on(platform)}. "
                "Give the jobs that run and publish the same input tests."
            )


def _on(platform: str) -> str:
    return f" on {platform}" if platform else ""
