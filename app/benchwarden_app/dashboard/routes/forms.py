"""What people do on the dashboard. Each change takes a login, its CSRF token and write access."""

from fastapi import APIRouter, HTTPException, Response
from fastapi.responses import RedirectResponse

from benchwarden.errors import UserError
from benchwarden.words import sentence
from benchwarden_app.dashboard import login
from benchwarden_app.dashboard.routes.pages import REPOSITORY, queue_page
from benchwarden_app.dashboard.visit_route import VisitRoute
from benchwarden_app.dashboard.visits import (
    AtResult,
    InRepository,
    NotFound,
    Number,
    RepositoryScope,
    TheVisit,
    sender,
)
from benchwarden_app.events.buttons import accept_results
from benchwarden_app.github.manifest import LOGIN_CALLBACK
from benchwarden_app.scheduling import manual_runs
from benchwarden_app.store.dashboard import CommitComment
from benchwarden_app.store.runs import StoredRun

router = APIRouter(route_class=VisitRoute, include_in_schema=False)

_REMARK_LENGTH = 10_000


@router.get("/login")
def log_in(visit: TheVisit, next: str = "/") -> Response:
    return login.begin(visit.app, visit.request, next)


@router.get(LOGIN_CALLBACK)
def come_back(visit: TheVisit, code: str = "", state: str = "") -> Response:
    return login.finish(visit.app, visit.request, code, state)


@router.post("/logout")
def log_out(visit: TheVisit) -> Response:
    if visit.visitor.person:
        sender(visit)
    return login.end(visit.app, visit.request)


@router.post(REPOSITORY + "/queue")
def queue_tests(inside: InRepository) -> Response:
    who, form = inside.writer(), inside.visit.form
    try:
        asked = (form.get(name, "") for name in ("revision", "base", "tests"))
        manual_runs.queue_tests(inside.work, who, *asked)
    except UserError as error:
        return queue_page(inside, form, sentence(str(error)))
    return _done(inside, inside.links.to("queue", done="queued"))


@router.post(REPOSITORY + "/runs/{number}/cancel")
def cancel_run(inside: InRepository, number: Number) -> Response:
    who, run = inside.writer(), inside.work.session.get(StoredRun, number)
    if not run or run.repository_id != inside.work.repository.id:
        raise NotFound
    inside.work.soon("cancel", run=number, reason=f"{who} cancelled the run.")
    return _done(inside, inside.links.to("queue", done="cancelled"))


@router.post("/results/{number}/accept")
def accept_result(inside: AtResult, number: Number) -> Response:
    """Rolling runs have no check on GitHub, and so no other button for it."""
    who, work = inside.writer(), inside.work
    if not accept_results(
        work, [inside.result(number)], who, work.now, inside.visit.form.get("reason", "")
    ):
        raise HTTPException(409, "Only a failed or inconclusive result can be accepted.")
    return _done(inside, inside.links.result(number))


@router.post(REPOSITORY + "/commits/{name}/remarks")
def add_remark(inside: InRepository, name: str) -> Response:
    who, sha, work = inside.writer(), inside.commit(name), inside.work
    if not 0 < len(text := inside.visit.form.get("text", "")) <= _REMARK_LENGTH:
        raise HTTPException(422, f"A comment has 1 to {_REMARK_LENGTH:,} characters. Go back.")
    work.session.add(
        CommitComment(
            repository_id=work.repository.id, sha=sha, login=who, text=text, written_at=work.now
        )
    )
    return _done(inside, f"{inside.links.commit(sha)}#comments")


@router.post(REPOSITORY + "/remarks/{number}/delete")
def delete_remark(inside: InRepository, number: Number) -> Response:
    who, remark = inside.writer(), inside.work.session.get(CommitComment, number)
    if not remark or remark.repository_id != inside.work.repository.id:
        raise NotFound
    if remark.login != who:
        raise HTTPException(403, "Only its author can delete a comment.")
    inside.work.session.delete(remark)
    return _done(inside, f"{inside.links.commit(remark.sha)}#comments")


def _done(inside: RepositoryScope, address: str) -> Response:
    inside.work.session.commit()
    return RedirectResponse(address, 303)
