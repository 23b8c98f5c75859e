"""The buttons of a check: GitHub's Re-run, and our Accept."""

from collections.abc import Iterable, Sequence
from datetime import datetime

from benchwarden.github.checks import ACCEPTABLE, check_name
from benchwarden.github.outcome import Report
from benchwarden.github.rollup import ROLL_UP
from benchwarden.report.markup import one_line, text
from benchwarden.result.acceptance_rules import acceptance_of
from benchwarden.words import listing
from benchwarden_app import posts
from benchwarden_app.context import Work
from benchwarden_app.scheduling import runs
from benchwarden_app.store.repositories import Pull
from benchwarden_app.store.runs import INTENDED, StoredResult
from benchwarden_app.watches import acceptances

_REASON_BYTES = 500


def re_run(work: Work, head: str, check: str | None, login: str) -> None:
    """Resume tests that were cancelled or failed technically. A scientific verdict stays."""
    if not work.github.may_write(login):
        return
    results = _results(work, head, check)
    pulls = {pull.number for pull in work.rows(Pull, head=head) if pull.open}
    resumable = [each for each in results if each.is_resumable]
    for run in {each.run for each in resumable}:
        if run.pull_request and run.pull_request not in pulls and pulls:
            # Its pull request has left, and its check blocks another one of the same commit.
            run.pull_request, run.label = min(pulls), None
        if run.pull_request is None or run.pull_request in pulls:
            runs.resume(work, run, login)
    judged = [each.test for each in results if each.state in ACCEPTABLE]
    for number in pulls:
        work.add_task("pull", number=number)  # The settings may have been fixed.
        if judged and not resumable:
            reply = text(final_verdict_reply(judged, head), 999)
            work.add_comment(number, f"re-run-{head}", f"@{login} {reply}")
    work.add_task("post", head=head)


def accept(work: Work, head: str, check: str, login: str, at: str) -> None:
    if work.github.may_write(login):
        accept_results(work, _results(work, head, check), login, datetime.fromisoformat(at))


def accept_results(
    work: Work, results: Iterable[StoredResult], login: str, at: datetime, reason: str = ""
) -> bool:
    """Accept the failures that had finished by the time `at`. False if there are none."""
    failed = (each for each in results if each.is_acceptable or each.accepted_by)
    seen = [each for each in failed if each.finished_at and each.finished_at <= at]
    reason = one_line(reason, _REASON_BYTES) or INTENDED
    for stored in (each for each in seen if not each.accepted_by):
        entry = acceptance_of(stored.result, reason, at.date(), login)
        stored.accepted_by, stored.accepted_at = login, at
        acceptances.record(work, stored, [entry])
        work.add_task("accepted", result=stored.id)
    return bool(seen)


def final_verdict_reply(tests: Sequence[str], head: str) -> str:
    return (
        f"Commit {head[:7]} keeps its verdict for {listing(sorted(set(tests)))}: a re-run gives a "
        "test no second try. Push a change, or accept a failure that is intended."
    )


def _results(work: Work, head: str, check: str | None) -> list[StoredResult]:
    shown = posts.shown_results(work, head)
    return [each for each in shown if check in (None, ROLL_UP, check_name(Report(each.result)))]
