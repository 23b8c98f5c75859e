"""The JSON API, which has the same data as the pages and makes the changes of the forms."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, HTTPException, Query
from fastapi.security import HTTPBearer
from pydantic import AfterValidator, ConfigDict

from benchwarden.result.model import Result
from benchwarden.words import legible
from benchwarden_app.dashboard import changes
from benchwarden_app.dashboard.queries import (
    commits,
    comparisons,
    differences,
    history,
    pulls,
    status,
)
from benchwarden_app.dashboard.queries.comparisons import ComparedTest
from benchwarden_app.dashboard.queries.differences import SideBySide
from benchwarden_app.dashboard.queries.history import HistoryEntry
from benchwarden_app.dashboard.queries.pulls import OpenPull
from benchwarden_app.dashboard.queries.schemas import (
    ApiBreakage,
    ApiCommit,
    ApiModel,
    ApiRepository,
    ApiResult,
    ApiRun,
    CommitDetails,
    QueueStatus,
    WatchStatus,
)
from benchwarden_app.dashboard.routes.pages import Before, Id
from benchwarden_app.dashboard.visit_route import VisitRoute
from benchwarden_app.dashboard.visits import API, AtResult, CurrentVisit, InRepository, Number

_TOKEN = HTTPBearer(
    auto_error=False,
    description="A GitHub token that can read the repository, and for a change write to it.",
)
router = APIRouter(
    prefix=API,
    route_class=VisitRoute,
    dependencies=[Depends(_TOKEN)],
    responses={404: {"description": "It is not there, or you may not read it."}},
)

_REPOSITORY = "/repositories/{owner}/{repo}"
Branch = Annotated[str, Query(description="The default branch, if left out.")]
Count = Annotated[int, Query(ge=1, le=100, description="How many, up to 100.")]
Text = Annotated[str, AfterValidator(lambda text: legible(text).strip())]
_CHANGE: dict[int | str, dict[str, Any]] = {
    403: {"description": "You or your token may not write to the repository."}
}


class QueueRequest(ApiModel):
    """The fields of the form that queues tests."""

    model_config = ConfigDict(extra="forbid")

    tests: Text
    """Names or patterns, separated by spaces or commas."""
    revision: Text = ""
    """A branch, tag, commit or `#NUMBER` of a pull request. The default branch, if left out."""
    base: Text = ""
    """What to compare it with, if anything."""


class AcceptRequest(ApiModel):
    model_config = ConfigDict(extra="forbid")

    reason: Text
    """Why the change is intended."""


@router.get("/repositories")
def list_repositories(visit: CurrentVisit) -> list[ApiRepository]:
    """The repositories that you may read."""
    return list(map(ApiRepository.of, visit.repositories()))


@router.get(_REPOSITORY + "/broken")
def list_broken_tests(scope: InRepository) -> list[ApiBreakage]:
    """The tests that are broken now, on all tracked branches, the oldest first."""
    return status.broken(scope.work)


@router.get(_REPOSITORY + "/tests")
def list_tests(scope: InRepository, branch: Branch = "") -> list[WatchStatus]:
    """The state of each test that is watched on a branch."""
    return status.of_watches(scope.work, scope.branch(branch))


@router.get(_REPOSITORY + "/tests/{test:path}")
def list_history(
    scope: InRepository,
    test: str,
    branch: Branch = "",
    platform: Annotated[str, Query(description="The first that has results, if left out.")] = "",
    count: Count = 30,
    before: Before = None,
) -> list[HistoryEntry]:
    """A test's results on a branch with their metrics, the latest first."""
    work, start = scope.work, scope.result(before) if before else None
    branch = scope.branch(branch)
    platform = platform or next(iter(history.platforms(work, test, branch)), "")
    return history.entries(work, test, branch, platform, count, start)


@router.get(_REPOSITORY + "/pulls")
def list_pulls(scope: InRepository) -> list[OpenPull]:
    """The open pull requests, with what each waits for and since when."""
    return pulls.open_pulls(scope.work)


@router.get(_REPOSITORY + "/commits")
def list_commits(
    scope: InRepository,
    branch: Branch = "",
    count: Count = 30,
    start: Annotated[str, Query(description="The newest commit to list, as a full hash.")] = "",
) -> list[ApiCommit]:
    """A tracked branch's commits along first parents, the newest first."""
    work = scope.work
    return commits.recent(work, scope.branch(branch), count, start)


@router.get(_REPOSITORY + "/commits/{name}")
def get_commit(scope: InRepository, name: str) -> CommitDetails:
    """A commit with its runs and comments. Seven digits of its hash are enough."""
    return commits.details(scope.work, scope.commit(name))


@router.get(_REPOSITORY + "/queue")
def get_queue(scope: InRepository) -> QueueStatus:
    """The platforms with what runs and waits there, and the month's CPU hours."""
    return status.queue(scope.work)


@router.get(_REPOSITORY + "/runs")
def list_runs(scope: InRepository, count: Count = 30, before: Before = None) -> list[ApiRun]:
    """The runs that have finished, the latest first."""
    return status.finished_runs(scope.work, count, before)


@router.post(_REPOSITORY + "/runs", responses=_CHANGE)
def queue_tests(scope: InRepository, asked: QueueRequest) -> list[ApiRun]:
    """Queue tests. The answer has their runs, including those that were on their way already."""
    return list(map(ApiRun.of, changes.queue(scope, asked.revision, asked.base, asked.tests)))


@router.post(_REPOSITORY + "/runs/{number}/cancel", responses=_CHANGE)
def cancel_run(scope: InRepository, number: Number) -> ApiRun:
    """Cancel a run, which takes a moment to show. One that has finished answers 409."""
    if (run := changes.cancel(scope, number)).finished_at:
        raise HTTPException(409, "The run had finished, so there was nothing to cancel.")
    return ApiRun.of(run)


@router.get(_REPOSITORY + "/compare")
def compare_results(scope: InRepository, base: Id, head: Id) -> SideBySide:
    """Any two results side by side, by their ids."""
    return differences.side_by_side(scope.work, scope.result(base), scope.result(head))


@router.get(_REPOSITORY + "/commits/{name}/compare")
def compare_commits(
    scope: InRepository,
    name: str,
    against: Annotated[str, Query(description="The base. The commit's parent, if left out.")] = "",
) -> list[ComparedTest]:
    """Two commits test by test, with the verdict of any run that compared them."""
    head = scope.commit(name)
    base = scope.commit(against) if against else commits.parent(scope.work, head)
    if not base:
        raise HTTPException(422, "The commit's parent is not known. Name a base with `against`.")
    return comparisons.of_commits(scope.work, base, head)


@router.get("/results/{number}")
def get_result(scope: AtResult, number: Number) -> Result:
    """A whole result, as in result.json."""
    return scope.result(number).result


@router.post("/results/{number}/accept", responses=_CHANGE)
def accept_result(scope: AtResult, number: Number, asked: AcceptRequest) -> ApiResult:
    """Accept a failed or inconclusive result as intended. Any other answers 409."""
    return ApiResult.of(changes.accept(scope, number, asked.reason))


@router.post("/results/{number}/unaccept", responses=_CHANGE)
def unaccept_result(scope: AtResult, number: Number) -> ApiResult:
    """Undo a person's acceptance of a result, and what followed from it."""
    return ApiResult.of(changes.unaccept(scope, number))
