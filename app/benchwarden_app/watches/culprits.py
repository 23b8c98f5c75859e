"""Recording a bisection's answer, and reporting the culprit where it was merged."""

from benchwarden.definitions.files.observers import is_address
from benchwarden.report.markup import one_line
from benchwarden.result.model import Bisection
from benchwarden.result.state import State
from benchwarden_app.context import Work
from benchwarden_app.github.payloads import CommitInfo, PullInfo
from benchwarden_app.store.runs import StoredResult
from benchwarden_app.store.watches import Breakage, BreakageCause, Watch
from benchwarden_app.watches import acceptances, breakages, messages, notifications
from benchwarden_app.watches.sync import sync_watches


def record_bisection(work: Work, result: int) -> None:
    """Record the answer of a finished bisection, or queue the bisection again."""
    stored = work.session.get_one(StoredResult, result)
    # A deleted branch or a force push may have ended the bisection.
    sync_watches(work, stored.branch or "")
    breakage = next(iter(breakages.still_open(work, bisection_id=result)), None)
    if not breakage or breakage.answer or stored.state.is_unfinished:
        return
    if stored.state is State.ERROR:
        breakage.awaits_bisection = True
    else:
        bisection = stored.result.bisection if stored.state is State.MEASURED else None
        # GitHub is called before anything is changed, so that a repeated task starts afresh.
        if bisection and (accepted := acceptances.excused_culprit(work, breakage, bisection)):
            breakages.reset_bisection(work, breakage)
            breakage.good, breakage.awaits_bisection = accepted, True
        else:
            _store_answer(work, breakage, bisection or Bisection(answer="undecided"))
            _report(work, breakage)
    work.add_task("watch")


def comment_on_culprit(work: Work, commit: str, pull_request: int | None) -> None:
    """Post or update the culprit's one comment, which lists every test that it broke."""
    if not (found := work.rows(Breakage, culprit=commit, announced=True)):
        return
    mark = f"<!-- benchwarden culprit {commit} -->"
    body = f"{mark}\n{messages.culprit_comment(work, found)}"
    if pull_request is None:
        notifications.comment_on_commit(work, commit, mark, body)
    else:
        work.github.update_comment(pull_request, work.github.bot, mark, body, may_add=True)


def _store_answer(work: Work, breakage: Breakage, bisection: Bisection) -> None:
    if bisection.answer != "culprit":
        breakage.answer = bisection.answer
    elif commit := _suspect(work, breakage, bisection.culprit or ""):
        pull = work.github.merged_as(commit.sha, breakage.branch)
        breakage.answer, breakage.culprit = "culprit", commit.sha
        breakage.culprit_subject = one_line(_subject(commit, pull), 200)
        breakage.culprit_pull = pull.number if pull else None
        breakage.culprit_authors = _authors(commit, pull)
    else:
        breakage.answer = "undecided"


def _suspect(work: Work, breakage: Breakage, sha: str) -> CommitInfo | None:
    """The named commit, if it lies in the range. The answer comes from the code under test."""
    github, good, bad = work.github, breakage.good, breakage.bad
    if not (good and bad and acceptances.SHA.fullmatch(sha)):
        return None
    is_between = github.contains(bad, sha) and not github.contains(good, sha)
    return github.commit(sha) if is_between else None


def _subject(commit: CommitInfo, pull: PullInfo | None) -> str:
    """A merge commit's subject says little, so the pull request's title replaces it."""
    title = pull.title if pull and len(commit.parents) > 1 else ""
    return title or commit.message.partition("\n")[0]


def _authors(commit: CommitInfo, pull: PullInfo | None) -> list[str]:
    """The pull request's author is preferred, since a merge commit's author only merged it."""
    login = pull.user if pull and pull.user else commit.login
    handles = [f"@{login}"] if login and not login.endswith("[bot]") else []
    is_theirs = commit.login == login or (not commit.login and len(commit.parents) < 2)
    is_read = is_address(commit.email) and "noreply" not in commit.email
    return [*handles, commit.email] if is_theirs and is_read else handles


def _report(work: Work, breakage: Breakage) -> None:
    if breakage.answer == "no real change":
        if breakage.cause.is_about_results:
            breakage.cause = BreakageCause.STOCHASTIC
        # The test stays red until a run passes, so it is run again now.
        work.session.get_one(Watch, breakage.watch_key).rolled = None
    breakage.announced = True
    notifications.notify_of(work, breakage, messages.bisected(work, breakage))
    if breakage.culprit:
        work.add_task("blame", commit=breakage.culprit, pull_request=breakage.culprit_pull)
