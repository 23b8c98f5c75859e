"""Posts a commit's checks, status, comment and job summary."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial

from benchwarden.definitions.project import CommentSetting
from benchwarden.errors import PlatformError, UserError
from benchwarden.github import rollup
from benchwarden.github.checks import NAME_PREFIX, Check, allows_merging, check_of
from benchwarden.github.client import Client, PostedCheck, parse_settings
from benchwarden.github.context import WorkflowContext, add_to_summary, picked_by
from benchwarden.github.outcome import CommitOutcome
from benchwarden.github.status import RollUpStatus, deferring, is_superseded
from benchwarden.github.transport import Refused
from benchwarden.github.verdict_rules import check_update, foreign_bases, may_notify
from benchwarden.report.markup import text
from benchwarden.words import printable

_SUPERSEDED = f"The status '{rollup.ROLL_UP}' is left to another run of this commit."


@dataclass
class PostingStatus:
    """How far the posting got."""

    outcome: CommitOutcome
    """It includes the failures that the commit's other checks show."""
    app: str | None = None
    """The App that the token made checks as."""
    superseded: bool = False
    """The posted roll-up has a verdict that these results must not replace."""
    forbidden: list[str] = field(default_factory=list)
    """The permissions that the token lacks."""

    @property
    def is_unposted(self) -> bool:
        return "statuses" in self.forbidden or "checks" in self.forbidden


def publish(outcome: CommitOutcome, context: WorkflowContext, client: Client) -> PostingStatus:
    """Post what the token allows. The job summary is written even if GitHub is down."""
    status = PostingStatus(outcome)
    try:
        _post_verdicts(status, context, client)
        if context.pull_request and not status.superseded:
            with _needing("pull-requests", status):
                _post_comment(status, context.pull_request, client)
    finally:
        add_to_summary(_summary(status, context))
    _require_roll_up(status, context)
    check = rollup.roll_up(status.outcome)
    print(printable(_SUPERSEDED if status.superseded else f"{check.name}: {check.title}"))
    if status.forbidden:
        print(f"warning: {_lack(status, context)} The results are in the job summary.")
    return status


def announce(outcome: CommitOutcome, context: WorkflowContext, client: Client) -> None:
    """Post the roll-up before any test runs, so that an earlier one allows no merge meanwhile."""
    status = PostingStatus(outcome)
    _post_verdicts(status, context, client)
    _require_roll_up(status, context)


def await_label(context: WorkflowContext, client: Client) -> None:
    """For a run that tests nothing though a label asks for tests. Another run's verdict stays."""
    waiting = "Waiting for the label's run. If none starts, remove the label and add it again."
    outcome = CommitOutcome(context.commit, run_url=context.run_url, progress=waiting, request="")
    announce(outcome, context, client)


def _post_verdicts(status: PostingStatus, context: WorkflowContext, client: Client) -> None:
    with _needing("statuses", status):
        status.superseded = _is_anothers_commit(status.outcome, context, client)
    if status.superseded:
        return
    with _needing("checks", status):
        _post_checks(status, context, client)
    # Without the checks, a failure of another run would go unseen.
    if not status.forbidden:
        with _needing("statuses", status):
            _post_roll_up(status, context, client)


def _require_roll_up(status: PostingStatus, context: WorkflowContext) -> None:
    if status.is_unposted and not context.is_read_only:
        raise PlatformError(_lack(status, context))


@contextmanager
def _needing(permission: str, status: PostingStatus) -> Iterator[None]:
    try:
        yield
    except Refused as refusal:
        if refusal.status == 401:
            raise PlatformError(
                f"{refusal} The token is wrong or has expired. A job's token lasts 24 hours "
                "at most, so publish from a job of its own."
            ) from None
        if refusal.status != 403:
            raise
        status.forbidden.append(permission)


def _post_checks(status: PostingStatus, context: WorkflowContext, client: Client) -> None:
    commit = status.outcome.commit
    posted = client.checks(commit)
    to_post, status.outcome = check_update(status.outcome, posted)
    checks = {name: check_of(report) for name, report in to_post.items()}
    target = None if status.outcome.awaited else _new_target(context, client)
    if target and (outdated := _outdated({**posted, **checks}, target, client)):
        problems = (*status.outcome.problems, *(_compare_again(c.name, target) for c in outdated))
        status.outcome = replace(status.outcome, problems=problems, request=None)
        checks |= {check.name: check for check in outdated}
    for name, check in checks.items():
        status.app = client.post_check(check, commit, context.workflow_run, posted.get(name)).app


def _post_roll_up(status: PostingStatus, context: WorkflowContext, client: Client) -> None:
    outcome, path = status.outcome, f"/statuses/{status.outcome.commit}"
    own, is_running = RollUpStatus.of(outcome, context), partial(_is_running, client)
    still_counts = partial(_still_counts, outcome.commit, client)
    rest = rollup.roll_up(replace(outcome, missing=(), earlier_failures=()))
    # A third job in a concurrency group cancels the one that waits. And of a fork's runs, GitHub
    # does not say which label started each, so one that is announced may never test.
    has_no_verdict = bool(
        (outcome.missing and allows_merging(rest.conclusion))
        or (outcome.awaited and context.from_fork)
    )

    def decide(posted: list[RollUpStatus]) -> RollUpStatus:
        new = deferring(own, posted, is_running, still_counts)
        status.superseded = is_superseded(new, posted, has_no_verdict, is_running)
        return posted[-1] if status.superseded else new

    posted = _roll_ups(outcome.commit, client)
    new = decide(posted)
    if posted[-1:] == [new]:
        return
    number = client.write("POST", path, new.body)["id"]
    # GitHub has no conditional write, so another run may have posted since we looked.
    *before, newest = _roll_ups(outcome.commit, client) or [new]
    before = [each for each in before if each in posted or each != new]
    if newest.id == number and len(before) > len(posted) and (right := decide(before)) != new:
        client.write("POST", path, right.body)


def _roll_ups(commit: str, client: Client) -> list[RollUpStatus]:
    return list(map(RollUpStatus.parse, client.statuses(commit, rollup.ROLL_UP)))


def _is_running(client: Client, workflow_run: int) -> bool:
    with suppress(Refused):  # a workflow of the user's own may not read workflow runs
        return not client.actions_run(workflow_run).has_ended
    return False


def _still_counts(commit: str, client: Client, problem: RollUpStatus) -> bool:
    """Whether the problem's pull request still wants the commit tested. In doubt, it does."""
    with suppress(Refused, UserError):
        pull = client.pull_request(problem.pull_request)
        if pull.state != "open" or pull.head != commit:
            return False
        if problem.is_unplanned:
            return bool(picked_by(pull.labels, parse_settings(client.settings()).labels))
    return True


def _is_anothers_commit(outcome: CommitOutcome, context: WorkflowContext, client: Client) -> bool:
    """Anyone can propose any commit from a fork, which must not disturb the tests that it has."""
    if outcome.request != "":
        return False
    asked = {each.pull_request for each in _roll_ups(outcome.commit, client) if each.request}
    return bool(asked) and context.pull_request not in asked


def _new_target(context: WorkflowContext, client: Client) -> str | None:
    """The pull request's target, if this event changed it or it may have changed since."""
    if not (pull := context.event.pull_request):
        return None
    target = pull.base
    with suppress(Refused):  # a workflow of the user's own may not read pull requests
        target = client.pull_request(pull.number).base
    is_new = context.event.is_retargeting or target != pull.base
    # The second workflow does not learn which event started a fork's run.
    return target if is_new or (context.from_fork and not context.is_read_only) else None


def _outdated(
    checks: Mapping[str, Check | PostedCheck], target: str, client: Client
) -> list[Check]:
    """Make a replacement for each green check whose base the target does not contain."""
    green = {name: each.base for name, each in checks.items() if allows_merging(each.conclusion)}
    foreign = foreign_bases(green.values(), partial(client.contains, target))
    return [
        Check(
            name,
            "action_required",
            "Not compared with the new target",
            text(_compare_again(name, target), 1000),
        )
        for name, base in green.items()
        if base in foreign
    ]


def _compare_again(check: str, target: str) -> str:
    return (
        f"{check.removeprefix(NAME_PREFIX)} was compared with a commit that {target} does not "
        "have. To compare it again, add its label anew."
    )


def _post_comment(status: PostingStatus, pull_request: int, client: Client) -> None:
    outcome = status.outcome
    is_news = bool(outcome.reports or outcome.all_problems)
    may_add = is_news and may_notify(_comment_setting(client), outcome)
    if client.pull_request(pull_request).head != outcome.commit:
        print("The pull request has a newer commit, so its comment is left alone.")
    else:
        author, body = client.login(status.app), rollup.comment(outcome)
        client.update_comment(pull_request, author, rollup.COMMENT_MARK, body, may_add)


def _comment_setting(client: Client) -> CommentSetting:
    """Settings that cannot be read must not keep a verdict from anyone."""
    try:
        return parse_settings(client.settings()).comment
    except (UserError, Refused):
        return "always"


def _summary(status: PostingStatus, context: WorkflowContext) -> str:
    notes = [_lack(status, context)] if status.forbidden else []
    notes += [_SUPERSEDED] if status.superseded else []
    return "\n\n".join([rollup.job_summary(status.outcome), *notes])


def _lack(status: PostingStatus, context: WorkflowContext) -> str:
    if context.is_read_only:
        return (
            "A fork's workflow run may post nothing. `benchwarden init --force` writes a second "
            "workflow, which posts for it."
        )
    lacking = {*status.forbidden, *(["statuses"] if status.is_unposted else [])}
    lines = " and ".join(f"`{permission}: write`" for permission in sorted(lacking))
    if not context.workflow_run:
        return f"Not everything was posted. It takes a workflow's or an App's token with {lines}."
    return f"Not everything was posted. The job needs {lines} under `permissions:` in its workflow."
