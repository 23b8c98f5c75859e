"""What GitHub says of a fork's workflow run: its pull request, and whether it was approved.

A fork runs its own copy of the workflow and can upload anything, so no artifact is read here.
"""

from collections.abc import Collection, Sequence
from datetime import timedelta

from benchwarden.github.client import Client
from benchwarden.github.payloads import ActionsRun, IssueEvent, PullRequest

_EARLIEST, _LATEST = timedelta(seconds=-2), timedelta(minutes=10)
"""When GitHub creates a run, counted from the label that caused it."""


def pulls_of(run: ActionsRun, client: Client) -> list[PullRequest]:
    """The pull requests of the run's branch, if its commit is still their head."""
    owner = run.head_repository.partition("/")[0]
    found = client.pulls_from(f"{owner}:{run.head_branch}") if owner else []
    return [p for p in found if (p.head, p.head_repository) == (run.head_sha, run.head_repository)]


def edits_workflow(run: ActionsRun, pull: PullRequest, client: Client) -> bool:
    """Whether the file that ran is the fork's work."""
    own = client.file(run.path, pull.head)
    base = client.merge_base(pull.base, pull.head)
    return all(own != client.file(run.path, each) for each in (base, pull.base) if each)


def labels_behind(
    run: ActionsRun, events: Sequence[IssueEvent], names: Collection[str]
) -> list[IssueEvent]:
    """The additions of these labels that may have started the run.

    A label's event names no commit, but a run names both its commit and who caused it.
    """
    return [
        each
        for each in events
        if each.event == "labeled"
        and _name(each) in names
        and each.actor == run.actor
        and _EARLIEST <= run.created_at - each.created_at <= _LATEST
    ]


def approves(
    added: IssueEvent, run: ActionsRun, events: Sequence[IssueEvent], client: Client
) -> bool:
    """Whether a writer added the label while the run's commit was the head, and it is still on."""
    is_last = added == [each for each in events if _name(each) == _name(added)][-1]
    if not (is_last and client.may_write(added.actor)):
        return False
    # A push after the label has a run of its own, even if the labeller then causes another.
    return not any(
        other.id < run.id and other.created_at >= added.created_at and other.actor != run.actor
        for other in client.pull_request_runs(run.head_sha)
        if other.head_repository == run.head_repository
    )


def _name(event: IssueEvent) -> str:
    return event.label.name.casefold() if event.label else ""
