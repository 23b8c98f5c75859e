"""The pages that show a repository, and the page that describes the API."""

import json
import re
from collections import defaultdict
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query, Response
from markupsafe import Markup, escape

from benchwarden.errors import UserError
from benchwarden.report.behaviour import marked_changes
from benchwarden.report.html import forest_plots
from benchwarden.report.text import beginning
from benchwarden.words import suggestion
from benchwarden_app.dashboard.charts import badge, charts_of, tally
from benchwarden_app.dashboard.queries import (
    commits,
    comparisons,
    differences,
    history,
    pulls,
    status,
)
from benchwarden_app.dashboard.queries.schemas import WatchStatus
from benchwarden_app.dashboard.renderer import style
from benchwarden_app.dashboard.visit_route import VisitRoute
from benchwarden_app.dashboard.visits import LARGEST_ID, CurrentVisit, InRepository

router = APIRouter(route_class=VisitRoute, include_in_schema=False)

REPOSITORY = "/r/{owner}/{repo}"
COMMITS_A_PAGE, RUNS_A_PAGE = 30, 20
_ON_THE_OVERVIEW = 10

Id = Annotated[int, Query(ge=1, le=LARGEST_ID, description="A result's id.")]
Before = Annotated[
    int | None, Query(ge=1, le=LARGEST_ID, description="The last id of the page before.")
]


@router.get("/style.css")
def style_sheet() -> Response:
    lasting = {"Cache-Control": "public, max-age=31536000, immutable"}
    return Response(style(), headers=lasting, media_type="text/css")


@router.get("/")
def home(visit: CurrentVisit) -> Response:
    shown = []
    for scope in map(visit.scope_of, visit.repositories()):
        tests = status.of_watches(scope.work, scope.work.repository.default_branch)
        shown.append((scope.links, status.broken(scope.work), tally(tests)))
    return visit.page("home.html", repositories=shown)


@router.get(REPOSITORY)
def overview(scope: InRepository, branch: str = "") -> Response:
    work = scope.work
    branch = scope.branch(branch)
    tests = status.of_watches(work, branch)
    suites: dict[str, list[WatchStatus]] = defaultdict(list)
    for each in tests:
        suites[each.test.rpartition("/")[0]].append(each)
    return scope.page(
        "overview.html",
        branch=branch,
        branches=status.branches(work),
        broken=status.broken(work),
        problems=status.problems(work, branch),
        suites=sorted(suites.items()),
        tally=tally(tests),
        names_platforms=len({each.platform for each in tests}) > 1,
        commits=commits.recent(work, branch, _ON_THE_OVERVIEW),
    )


@router.get(REPOSITORY + "/badge.svg")
def status_badge(scope: InRepository, branch: str = "", test: str = "") -> Response:
    work = scope.work
    tests = status.of_watches(work, branch or work.repository.default_branch, test)
    return Response(badge(test or "scientific tests", tests), media_type="image/svg+xml")


@router.get(REPOSITORY + "/tests/{test:path}")
def one_test(
    scope: InRepository, test: str, branch: str = "", platform: str = "", before: Before = None
) -> Response:
    work, test = scope.work, test.rstrip("/")
    branch = scope.branch(branch)
    watched = {each.platform: each for each in status.of_watches(work, branch, test)}
    platforms = list(dict.fromkeys([*watched, *history.platforms(work, test, branch)]))
    platform = platform or next(iter(platforms), "")
    start = scope.result(before) if before else None
    entries = history.entries(work, test, branch, platform, before=start)
    if not (entries or platform in platforms):
        raise _no_history(scope, test, branch, platform, platforms)
    charts, left_out = charts_of(entries, scope.links.result)
    others = history.entries(work, test, None, platform, _ON_THE_OVERVIEW)
    latest = next((scope.result(each.id) for each in (*entries, *others)), None)
    return scope.page(
        "test.html",
        test=test,
        branch=branch,
        branches=list(dict.fromkeys([*status.branches(work), branch])),
        platform=platform,
        platforms=platforms,
        watch=watched.get(platform),
        breakages=status.breakages_of(work, test, branch, platform),
        entries=entries,
        is_latest=not before,
        has_older=len(entries) == history.RESULTS_A_PAGE,
        others=others,
        earlier=latest and comparisons.earlier_result(work, latest),
        charts=charts,
        left_out=left_out,
    )


def _no_history(
    scope: InRepository, test: str, branch: str, platform: str, platforms: list[str]
) -> HTTPException:
    if platforms:
        what, known = f"on the platform '{beginning(platform, 80)}'", [p for p in platforms if p]
        hint = suggestion(platform, known) if known else ""
    else:
        what, known = f"on {branch}", [each.test for each in status.of_watches(scope.work, branch)]
        hint = suggestion(test, dict.fromkeys(known)) if known else ""
    return HTTPException(404, f"No test '{beginning(test, 120)}' has run {what}. {hint}".strip())


@router.get(REPOSITORY + "/pulls")
def pull_list(scope: InRepository) -> Response:
    runs_on = {name: each.runs_on for name, each in scope.work.settings.platforms.items()}
    return scope.page("pulls.html", pulls=pulls.open_pulls(scope.work), runs_on=runs_on.get)


@router.get(REPOSITORY + "/commits")
def commit_list(scope: InRepository, branch: str = "", start: str = "") -> Response:
    work = scope.work
    branch = scope.branch(branch)
    found = commits.recent(work, branch, COMMITS_A_PAGE + 1, start and scope.commit(start))
    return scope.page(
        "commits.html",
        branch=branch,
        branches=status.branches(work),
        commits=found[:COMMITS_A_PAGE],
        following=found[COMMITS_A_PAGE:],
    )


@router.get(REPOSITORY + "/commits/{name}")
def one_commit(scope: InRepository, name: str) -> Response:
    return scope.page("commit.html", revision=commits.details(scope.work, scope.commit(name)))


@router.get(REPOSITORY + "/compare")
def compare_commits(scope: InRepository, base: str = "", head: str = "") -> Response:
    work, shas, problem = scope.work, [], ""
    try:
        shas = [commits.resolve(work, name.strip()) for name in (base, head) if base and head]
    except UserError as error:
        problem = str(error)
    return scope.page(
        "compare.html",
        422 if problem else 200,
        base=base,
        head=head,
        shas=shas,
        problem=problem,
        compared=comparisons.of_commits(work, *shas) if shas else [],
        commits=commits.recent(work, work.repository.default_branch, COMMITS_A_PAGE),
    )


@router.get(REPOSITORY + "/compare/results")
def compare_results(scope: InRepository, base: Id, head: Id) -> Response:
    both = differences.side_by_side(scope.work, scope.result(base), scope.result(head))
    forests, left_out = forest_plots.forests(marked_changes(both.tested) if both.tested else [])
    return scope.page("differences.html", both=both, forests=forests, left_out=left_out)


@router.get(REPOSITORY + "/queue")
def queue(scope: InRepository, before: Before = None, cancelled: Before = None) -> Response:
    form = dict(scope.visit.request.query_params) | scope.visit.draft
    return queue_page(scope, form, before=before, cancelled=cancelled)


def queue_page(
    scope: InRepository,
    form: dict[str, str],
    problem: str = "",
    before: int | None = None,
    cancelled: int | None = None,
) -> Response:
    runs = status.finished_runs(scope.work, RUNS_A_PAGE + 1, before)
    return scope.page(
        "queue.html",
        422 if problem else 200,
        queue=status.queue(scope.work),
        runs=runs[:RUNS_A_PAGE],
        has_older=len(runs) > RUNS_A_PAGE,
        cancellation=cancelled and status.cancellation(scope.work, cancelled),
        form=form,
        problem=problem,
    )


@router.get("/docs")
def docs(visit: CurrentVisit) -> Response:
    """The OpenAPI description as a page that needs no script and nothing from the internet."""
    described = visit.request.app.openapi()
    return visit.page("api.html", described=described, type_of=_type_of, prose=_prose)


def _type_of(schema: dict[str, Any]) -> Markup:
    if "$ref" in schema:
        return Markup('<a href="#{0}">{0}</a>').format(schema["$ref"].rpartition("/")[2])
    if "anyOf" in schema:
        return Markup(" or ").join(map(_type_of, schema["anyOf"]))
    if values := schema.get("enum"):
        return Markup(", ").join(Markup("<code>{}</code>").format(json.dumps(v)) for v in values)
    if "prefixItems" in schema:
        return Markup("[{}]").format(Markup(", ").join(map(_type_of, schema["prefixItems"])))
    for key, holder in (("items", "list"), ("additionalProperties", "mapping")):
        if isinstance(schema.get(key), dict):
            return Markup("{} of {}").format(holder, _type_of(schema[key]))
    return escape(schema.get("format") or schema.get("type", "any"))


def _prose(text: str) -> Markup:
    return Markup(re.sub("`(.+?)`", r"<code>\1</code>", str(escape(text))))
