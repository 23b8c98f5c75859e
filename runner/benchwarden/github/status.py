"""The action's roll-up, which is a commit status, and which workflow run may replace it.

A check would not do: one that a workflow makes joins the commit's oldest check suite, and the
merge box shows only the newest.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal, Self
from urllib.parse import urldefrag

from benchwarden.github.checks import allows_merging
from benchwarden.github.context import WorkflowContext
from benchwarden.github.outcome import CommitOutcome
from benchwarden.github.rollup import ROLL_UP, roll_up
from benchwarden.github.transport import Json
from benchwarden.report.markup import clip

_DESCRIPTION_BYTES = 140
_REFUSED_CHARACTERS = re.compile("[\U00010000-\U0010ffff]")
# A status has no field for our own data, so that goes into its address's fragment.
_TAG = re.compile(r"benchwarden-(\d+)-(\d+)-(\w*)")


@dataclass(frozen=True)
class RollUpStatus:
    state: Literal["pending", "success", "failure"]
    description: str
    url: str
    workflow_run: int
    """The id of the workflow run that it is about; later runs have greater ids."""
    pull_request: int
    request: str
    """Equal for runs that ask for the same tests. Empty if none were asked for and approved."""
    id: int = field(default=0, compare=False)

    @classmethod
    def of(cls, outcome: CommitOutcome, context: WorkflowContext) -> Self:
        check = roll_up(outcome)
        waits = check.conclusion is None or (outcome.unapproved and not outcome.all_problems)
        is_green = allows_merging(check.conclusion)
        # What the description has no room for is in the job summary.
        url = context.summary_url if outcome.all_problems or outcome.unapproved else check.url
        return cls(
            state="pending" if waits else "success" if is_green else "failure",
            description=clip(_REFUSED_CHARACTERS.sub("?", check.title), _DESCRIPTION_BYTES),
            url=urldefrag(url or "").url,
            workflow_run=context.workflow_run,
            pull_request=context.pull_request or 0,
            request=_request(outcome, context),
        )

    @classmethod
    def parse(cls, status: Json) -> Self:
        url, fragment = urldefrag(status["target_url"] or "")
        tag = _TAG.fullmatch(fragment)
        run, pull, request = tag.groups() if tag else ("0", "0", "unknown")
        shown = status["state"], status["description"] or "", url
        return cls(*shown, int(run), int(pull), request, status["id"])

    @property
    def body(self) -> dict[str, str]:
        tag = f"benchwarden-{self.workflow_run}-{self.pull_request}-{self.request}"
        link = {"target_url": f"{self.url}#{tag}"} if self.url else {}
        return {"context": ROLL_UP, "state": self.state, "description": self.description} | link


def is_superseded(
    new: RollUpStatus,
    posted: Sequence[RollUpStatus],
    has_no_verdict: bool,
    is_running: Callable[[int], bool],
) -> bool:
    """Whether the commit's statuses, given oldest first, must stay as they are.

    With `has_no_verdict`, the run has not tested what it was asked to, but another may have.
    """
    if not posted:
        return False
    last = posted[-1]
    if not new.request and new.state == "success":
        return any(each.request or each.state != "success" for each in posted)
    if not new.request:
        return bool(last.request) and (last.state != "pending" or is_running(last.workflow_run))
    others = [each for each in posted if each.request not in ("", new.request)]
    later = [each for each in others if each.workflow_run > new.workflow_run > 0]
    is_outdated = any(each.pull_request == new.pull_request for each in later)
    if has_no_verdict and (is_outdated or _has_a_twin(new, posted, is_running)):
        return True
    newest = {each.request: each.state for each in others}
    return new.state != "failure" and any(newest[each.request] != "success" for each in later)


def _has_a_twin(
    new: RollUpStatus, posted: Sequence[RollUpStatus], is_running: Callable[[int], bool]
) -> bool:
    """Whether another run with the same request has given its verdict, or is about to."""
    twins = {each.workflow_run: each for each in posted if each.request == new.request}
    twins.pop(new.workflow_run, None)
    if posted[-1] in twins.values() and posted[-1].state != "pending":
        return True
    return any(each.state == "pending" and is_running(run) for run, each in twins.items())


def _request(outcome: CommitOutcome, context: WorkflowContext) -> str:
    if outcome.request is not None:
        return outcome.request
    return "" if outcome.nothing_asked else f"run{context.workflow_run}"
