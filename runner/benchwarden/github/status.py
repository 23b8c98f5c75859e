"""The action's roll-up, which is a commit status, and which workflow run may replace it.

A check would not do: one that a workflow makes joins the commit's oldest check suite, and the
merge box shows only the newest.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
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
_TAG = re.compile(r"benchwarden-(\d+)-(\d+)-(\w*)(-problem)?")
_DEFERRED = "deferred"
"""In place of a request: the run has ended, and leaves the verdict to another run."""
_ANOTHERS_PROBLEM = (
    "#{} has this commit too, and lacks results. Re-run its tests, or close it and re-run these."
)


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
    has_problem: bool = False
    """Whether tests were left without a result. No check records such a failure."""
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
            has_problem=bool(outcome.all_problems),
        )

    @classmethod
    def parse(cls, status: Json) -> Self:
        url, fragment = urldefrag(status["target_url"] or "")
        tag = _TAG.fullmatch(fragment)
        run, pull, request, problem = tag.groups() if tag else ("0", "0", "unknown", None)
        shown = status["state"], status["description"] or "", url
        return cls(*shown, int(run), int(pull), request, bool(problem), status["id"])

    @property
    def is_unplanned(self) -> bool:
        """Whether its request names no tests, as when a mistake kept the run from picking any."""
        return self.request == f"run{self.workflow_run}"

    @property
    def body(self) -> dict[str, str]:
        tag = f"benchwarden-{self.workflow_run}-{self.pull_request}-{self.request}"
        tag += "-problem" if self.has_problem else ""
        link = {"target_url": f"{self.url}#{tag}"} if self.url else {}
        return {"context": ROLL_UP, "state": self.state, "description": self.description} | link


def deferring(
    new: RollUpStatus,
    posted: Sequence[RollUpStatus],
    is_running: Callable[[int], bool],
    still_counts: Callable[[RollUpStatus], bool],
) -> RollUpStatus:
    """The status to post, since a run speaks only for its own tests and its own pull request.

    `still_counts` says whether the pull request of a status still wants this commit tested.
    """
    of_pulls = [each for each in posted if each.pull_request]
    is_by_hand = new.state == "success" and new.request and not new.pull_request
    if is_by_hand and of_pulls and of_pulls[-1].state == "failure":
        return of_pulls[-1]
    others = _unfinished(posted)
    was_announced = others.pop(new.workflow_run, None) is not None
    if new.request and new.state == "success":
        own = [each for each in posted if each.pull_request == new.pull_request]
        # A deferred status would clear its pull request's problem, which this green may not do.
        if is_superseded(new, own, False, is_running):
            return new
        if problem := next(filter(still_counts, _problems_of_others(new, of_pulls)), None):
            description = _ANOTHERS_PROBLEM.format(problem.pull_request)
            red = replace(new, state="failure", description=description, url=problem.url)
            return replace(red, request=_DEFERRED)
        # Within a pull request, a later request takes the place of an earlier one.
        awaited = [run for run, each in others.items() if each.pull_request != new.pull_request]
    else:
        awaited = list(others) if was_announced and not new.request else []
    if not any(map(is_running, awaited)):
        return new
    description = "Waiting for another run of this commit"
    return replace(new, state="pending", description=description, request=_DEFERRED)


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
    if new.request == _DEFERRED:
        is_anothers_verdict = last.state != "pending" and last.workflow_run != new.workflow_run
        return new.state == "pending" and is_anothers_verdict
    if not new.request and new.state == "success":
        standing = (each for each in posted if not _is_planned_anew(each, new))
        return any(each.request or each.state != "success" for each in standing)
    if not new.request:
        if last.state != "pending":
            return bool(last.request)
        return any(map(is_running, _unfinished(posted)))
    # A fork's run is judged by the labels of the moment, so its request can change.
    requests = {each.workflow_run: each.request for each in posted}
    current = (each for each in posted if each.request == requests[each.workflow_run])
    others = [each for each in current if each.request not in ("", _DEFERRED, new.request)]
    later = [each for each in others if each.workflow_run > new.workflow_run > 0]
    is_outdated = any(each.pull_request == new.pull_request for each in later)
    if has_no_verdict and (is_outdated or _has_a_twin(new, posted, is_running)):
        return True
    # A pull request that has deferred is done, even if one of its cancelled jobs said no more.
    of_pulls = {each.pull_request: each.request for each in posted}
    done = {pull for pull, request in of_pulls.items() if request == _DEFERRED} - {new.pull_request}
    later = [each for each in later if each.pull_request not in done]
    newest = {each.request: each for each in others}
    return new.state != "failure" and any(_outranks(newest[each.request], new) for each in later)


def _outranks(later: RollUpStatus, new: RollUpStatus) -> bool:
    """Another pull request's problem is left to `deferring`, since it may count no more."""
    is_anothers = later.pull_request not in (0, new.pull_request)
    return later.state != "success" and not (later.has_problem and is_anothers)


def _problems_of_others(new: RollUpStatus, posted: Sequence[RollUpStatus]) -> list[RollUpStatus]:
    """The problems that other pull requests have neither cleared nor begun to test again."""
    newest = {each.pull_request: each for each in posted if each.request or each.state == "success"}
    newest.pop(new.pull_request, None)
    return [each for each in newest.values() if each.has_problem]


def _unfinished(posted: Sequence[RollUpStatus]) -> dict[int, RollUpStatus]:
    """The runs that have announced tests and posted nothing since."""
    newest = {each.workflow_run: each for each in posted}
    pending = (each for each in newest.values() if each.state == "pending")
    return {each.workflow_run: each for each in pending if each.request not in ("", _DEFERRED)}


def _is_planned_anew(old: RollUpStatus, new: RollUpStatus) -> bool:
    """Whether `new` is of a re-run, or of a later run where the old one could not pick tests."""
    if old.workflow_run == new.workflow_run:
        return new.workflow_run > 0
    is_earlier = old.pull_request == new.pull_request > 0 and old.workflow_run < new.workflow_run
    return is_earlier and old.is_unplanned


def _has_a_twin(
    new: RollUpStatus, posted: Sequence[RollUpStatus], is_running: Callable[[int], bool]
) -> bool:
    """Whether another run with the same request has given its verdict, or is about to."""
    twins = {each.workflow_run: each for each in posted if each.request == new.request}
    twins.pop(new.workflow_run, None)
    if posted[-1] in twins.values() and posted[-1].state != "pending":
        return True
    # An announcement is posted even so, since a fork's twin may turn out to test nothing.
    waiting = (run for run, each in twins.items() if each.state == "pending")
    return new.state != "pending" and any(map(is_running, waiting))


def _request(outcome: CommitOutcome, context: WorkflowContext) -> str:
    if outcome.request is not None:
        return outcome.request
    return "" if outcome.nothing_asked else f"run{context.workflow_run}"
