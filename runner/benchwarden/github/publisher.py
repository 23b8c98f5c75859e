"""Posts a commit's checks, comment and job summary."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial

from benchwarden.definitions.project import CommentSetting
from benchwarden.errors import PlatformError, UserError
from benchwarden.github import rollup
from benchwarden.github.checks import NAME_PREFIX, Check, allows_merging, check_of
from benchwarden.github.client import Client, PostedCheck, parse_settings
from benchwarden.github.context import WorkflowContext, add_to_summary
from benchwarden.github.outcome import CommitOutcome
from benchwarden.github.transport import Refused
from benchwarden.github.verdict_rules import check_update, foreign_bases, may_notify
from benchwarden.report.markup import text
from benchwarden.words import printable

_SUPERSEDED = f"The check '{rollup.ROLL_UP}' keeps the verdict of another run of this commit."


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


def publish(outcome: CommitOutcome, context: WorkflowContext, client: Client) -> PostingStatus:
    """Post what the token allows. The job summary is written even if GitHub is down."""
    status = PostingStatus(outcome)
    try:
        with _needing("checks", status):
            _post_checks(status, context, client)
        if context.pull_request and not status.superseded:
            with _needing("pull-requests", status):
                _post_comment(status, context.pull_request, client)
    finally:
        summarised = add_to_summary(_summary(status))
    if status.forbidden and not summarised:
        raise PlatformError(
            f"{_missing_permissions(status)} Only a workflow's or an App's token can post checks."
        )
    check = rollup.roll_up(status.outcome)
    print(printable(_SUPERSEDED if status.superseded else f"{check.name}: {check.title}"))
    if status.forbidden:
        print(f"warning: {_missing_permissions(status)} The results are in the job summary.")
    return status


def announce(patterns: list[str], context: WorkflowContext, client: Client) -> None:
    """Mark the roll-up as running, so that an earlier one allows no merge in the meantime."""
    status = PostingStatus(
        CommitOutcome(context.commit, awaited=tuple(patterns), run_url=context.run_url)
    )
    with _needing("checks", status):
        _post_checks(status, context, client)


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

    def post(check: Check) -> None:
        status.app = client.post_check(
            check, commit, context.workflow_run, posted.get(check.name)
        ).app

    to_post, status.outcome = check_update(status.outcome, posted)
    checks = {name: check_of(report) for name, report in to_post.items()}
    if not status.outcome.awaited and (target := _new_target(context, client)):
        outdated = _outdated({**posted, **checks}, target, client)
        problems = (*status.outcome.problems, *(_compare_again(c.name, target) for c in outdated))
        status.outcome = replace(status.outcome, problems=problems)
        checks |= {check.name: check for check in outdated}
    for check in checks.values():
        post(check)
    if checks:
        posted = client.checks(commit)  # Posting takes a while, and another run may have begun.
    status.superseded = _is_superseded(
        posted.get(rollup.ROLL_UP), status.outcome, context.workflow_run
    )
    if not status.superseded:
        post(rollup.roll_up(status.outcome))


def _new_target(context: WorkflowContext, client: Client) -> str | None:
    """The pull request's target, if this event changed it or it has changed since."""
    if not (pull := context.event.pull_request):
        return None
    target = pull.base
    with suppress(Refused):  # a workflow of the user's own may not read pull requests
        target = client.target_of(pull.number)
    return target if context.event.is_retargeting or target != pull.base else None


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


def _is_superseded(posted: PostedCheck | None, outcome: CommitOutcome, workflow_run: int) -> bool:
    """Whether the posted roll-up must stay, as when a later run has blocked the merge."""
    if not posted:
        return False
    if outcome.nothing_asked:
        return True
    blocked_later = posted.workflow_run > workflow_run > 0 and not allows_merging(posted.conclusion)
    conclusion = rollup.roll_up(outcome).conclusion
    return blocked_later and (conclusion is None or allows_merging(conclusion))


def _post_comment(status: PostingStatus, pull_request: int, client: Client) -> None:
    outcome = status.outcome
    may_add = not outcome.nothing_asked and may_notify(_comment_setting(client), outcome)
    if client.head_of(pull_request) != outcome.commit:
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


def _summary(status: PostingStatus) -> str:
    notes = [_missing_permissions(status)] if status.forbidden else []
    notes += [_SUPERSEDED] if status.superseded else []
    return "\n\n".join([rollup.job_summary(status.outcome), *notes])


def _missing_permissions(status: PostingStatus) -> str:
    wanted = " and ".join(f"`{permission}: write`" for permission in status.forbidden)
    return f"Not everything was posted: the token lacks {wanted}, as it always does for a fork."
