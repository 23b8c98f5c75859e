"""Checks and comments that show the stored results. Posting twice creates no duplicate."""

import hashlib
from collections.abc import Sequence
from datetime import timedelta

from sqlalchemy import select

from benchwarden.github import rollup
from benchwarden.github.checks import ACCEPTABLE, check_of
from benchwarden.github.outcome import CommitOutcome, Report
from benchwarden.github.verdict_rules import check_update, may_notify
from benchwarden.report.markup import link, reason_text, text
from benchwarden.result.state import State
from benchwarden.words import counted, duration, listing
from benchwarden_app.context import Work
from benchwarden_app.store.repositories import CommitNotice, Pull, Trigger
from benchwarden_app.store.runs import (
    BACKGROUND,
    LONG_WAIT_FOR_RUNNER,
    RunStatus,
    StoredResult,
    StoredRun,
)

_MOST_LISTED = 5


def post_checks(work: Work, head: str) -> None:
    """Post a commit's checks, and the summary on each pull request whose head it is."""
    results = shown_results(work, head)
    reports = [Report(r.result, page_url(work, r), True, _accepted_by(r)) for r in results]
    outcome = _outcome(work, head, results, reports)
    github = work.github
    posted = github.checks(head)
    # A database that was restored from a backup does not know every verdict that is posted.
    to_post, outcome = check_update(outcome, posted)
    for name, report in to_post.items():
        # Queued tests appear only in the roll-up, since GitHub allows 500 posts an hour.
        if name in posted or _has_begun(report):
            github.post_check(check_of(report), head, 0, posted.get(name))
    github.post_check(rollup.roll_up(outcome), head, 0, posted.get(rollup.ROLL_UP))
    for pull in work.rows(Pull, head=head):
        _update_summary(work, pull, outcome)


def post_comment(work: Work, pull_request: int, name: str, markdown: str) -> None:
    """Post a comment on a pull request, unless the one with this name is already there."""
    mark = f"<!-- benchwarden note {hashlib.sha256(name.encode()).hexdigest()[:16]} -->"
    work.github.comment_on_pull(pull_request, mark, f"{mark}\n{markdown}")


def page_url(work: Work, result: StoredResult) -> str | None:
    """The dashboard's URL is preferred, since GitHub's artifacts expire."""
    url = work.app.config.url
    return f"{url}/results/{result.id}/" if url else result.report_url


def shown_results(work: Work, head: str) -> Sequence[StoredResult]:
    """The results behind a commit's checks. A later run does not hide a scientific failure."""
    own = select(StoredResult).join(StoredRun).where(StoredRun.repository_id == work.repository.id)
    own = own.where(StoredRun.head == head, StoredRun.kind.not_in(BACKGROUND))
    found = [r for r in work.session.scalars(own.order_by(StoredResult.id)) if r.run.has_checks]
    # Nobody can resume the run of a pull request that has left, so another one's result wins.
    current = {None, *(pull.number for pull in work.rows(Pull, head=head, open=True))}
    ranked = sorted(found, key=lambda r: r.run.pull_request in current or not r.is_resumable)
    newest = {(each.test, each.platform, each.run.kind): each for each in ranked}.values()
    return [r for r in found if r in newest or r.state in ACCEPTABLE or r.state.is_unfinished]


def outcome_in_outline(work: Work, head: str, results: Sequence[StoredResult]) -> CommitOutcome:
    """Enough to decide the roll-up, since results of partial and debug runs are never stored."""
    reports = [Report(each.outline, None, True, each.accepted_by) for each in results]
    return _outcome(work, head, results, reports)


def _accepted_by(stored: StoredResult) -> str | None:
    """Who accepted the result, or the earlier acceptances that cover it."""
    if stored.accepted_by or stored.state is not State.ACCEPTED:
        return stored.accepted_by
    return listing(dict.fromkeys(e.by or "accepted.yml" for e in stored.acceptances)) or None


def _has_begun(report: Report) -> bool:
    result = report.result
    return result.samples.planned > 0 or result.state not in (State.QUEUED, State.CANCELLED)


def _outcome(
    work: Work, head: str, results: Sequence[StoredResult], reports: list[Report]
) -> CommitOutcome:
    notice = work.row(CommitNotice, head) or CommitNotice(problems={})
    runs = list(dict.fromkeys(result.run for result in results))
    live = [run for run in runs if run.status is not RunStatus.FINISHED]
    workflow_runs = [leg.workflow_run for run in runs for leg in run.legs if not leg.cancels]
    newest = max(filter(None, workflow_runs), default=None)
    actions = f"{work.app.config.github_url}/{work.repository.name}/actions"
    is_unapproved = any(pull.awaits_approval for pull in work.rows(Pull, head=head, open=True))
    return CommitOutcome(
        commit=head,
        reports=tuple(reports),
        problems=tuple(dict.fromkeys(notice.problems.values())),
        run_url=f"{actions}/runs/{newest}" if newest else None,
        progress=_progress(work, live, reports) if live else None,
        queued=bool(live) and all(run.status is RunStatus.QUEUED for run in live),
        unapproved=rollup.approval_request(head) if is_unapproved else None,
    )


def _progress(work: Work, live: list[StoredRun], reports: list[Report]) -> str:
    if all(run.status is RunStatus.QUEUED for run in live):
        return _queued(max(live, key=lambda run: run.place or 0))
    for run in live:
        if (since := run.awaits_runner_since) and work.now >= since + LONG_WAIT_FOR_RUNNER:
            where = f" for {run.platform}" if run.platform else ""
            return f"Waiting for a runner{where} since {since:%H:%M} UTC. Is one online and free?"
    results = [report.result for report in reports]
    done = sum(not result.state.is_unfinished for result in results)
    planned = sum(result.samples.planned for result in results)
    ended = sum(result.samples.done + result.samples.failed for result in results)
    samples = f", {ended:,} of {counted(planned, 'sample')}" if planned else ""
    return f"Running: {done:,} of {counted(len(results), 'test')} done{samples}"


def _queued(run: StoredRun) -> str:
    if not run.place:
        return "Queued"
    place = f"Queued: number {run.place:,} in line{f' for {run.platform}' if run.platform else ''}"
    if not run.expected_at:
        return f"{place}. There is no estimate until a run has finished there"
    wait = max(run.expected_at - run.queued_at, timedelta(minutes=1)) // timedelta(minutes=1)
    return f"{place}, to start at about {run.expected_at:%H:%M} UTC, after {duration(wait * 60)}"


def _update_summary(work: Work, pull: Pull, outcome: CommitOutcome) -> None:
    """Update the summary comment. It is created with a verdict, since only new comments notify."""
    reported = [each for each in outcome.own_reports if each.result.state is not State.CANCELLED]
    is_final = pull.open and not outcome.progress
    notice = work.row(CommitNotice, pull.head)
    # A command that failed gets its own reply.
    unanswered = notice and notice.problems.keys() - {Trigger.COMMAND.of(pull)}
    has_verdict = is_final and bool(reported or unanswered)
    if not has_verdict and pull.failing is None:
        return
    github, body = work.github, rollup.comment(outcome)
    notifies = has_verdict and may_notify(work.settings.comment, outcome)
    is_there = github.update_comment(pull.number, github.bot, rollup.COMMENT_MARK, body, notifies)
    if has_verdict and is_there:
        failed = [r for r in reported if r.result.state is State.FAILED]
        if pull.failing is not None and notifies:
            new = [each for each in failed if each.name not in pull.failing]
            _notify_of_failures(work, pull, new)
        pull.failing = [report.name for report in failed]


def _notify_of_failures(work: Work, pull: Pull, failures: list[Report]) -> None:
    if not failures:
        return
    mention = f"@{pull.author} " if pull.author else ""
    lines = [f"{mention}Newly failing on commit {pull.head[:7]}:"]
    for report in failures[:_MOST_LISTED]:
        name = link(text(report.name), report.url) if report.url else text(report.name)
        lines.append(f"- {name}: {reason_text(report.result.reason, 600)}")
    if len(failures) > _MOST_LISTED:
        lines.append(f"- and {len(failures) - _MOST_LISTED:,} more")
    work.add_comment(pull.number, f"failed-{pull.head}-{failures[0].name}", "\n".join(lines))
