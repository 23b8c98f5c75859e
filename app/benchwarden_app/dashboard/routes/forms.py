"""The dashboard's forms. Each change needs a login, its CSRF token and write access."""

from fastapi import APIRouter, HTTPException, Response
from fastapi.responses import RedirectResponse

from benchwarden.errors import UserError
from benchwarden.words import sentence
from benchwarden_app.dashboard import changes, login
from benchwarden_app.dashboard.routes.pages import REPOSITORY, queue_page
from benchwarden_app.dashboard.visit_route import VisitRoute
from benchwarden_app.dashboard.visits import (
    CurrentVisit,
    InRepository,
    NotFound,
    Number,
    RepositoryScope,
    sender,
)
from benchwarden_app.github.manifest import LOGIN_CALLBACK
from benchwarden_app.store.dashboard import CommitComment

router = APIRouter(route_class=VisitRoute, include_in_schema=False)

_COMMENT_LENGTH = 10_000


@router.get("/login")
def log_in(visit: CurrentVisit, next: str = "/") -> Response:
    return login.begin(visit.app, visit.request, next)


@router.get(LOGIN_CALLBACK)
def login_callback(visit: CurrentVisit, code: str = "", state: str = "") -> Response:
    return login.finish(visit.app, visit.request, code, state)


@router.post("/logout")
def log_out(visit: CurrentVisit) -> Response:
    if visit.visitor.person:
        sender(visit)
    return login.end(visit.app, visit.request)


@router.post(REPOSITORY + "/queue")
def queue_tests(scope: InRepository) -> Response:
    form = scope.visit.form
    try:
        changes.queue(scope, *(form.get(name, "") for name in ("revision", "base", "tests")))
    except UserError as error:
        return queue_page(scope, form, sentence(str(error)))
    return _done(scope, scope.links.to("queue", done="queued"))


@router.post(REPOSITORY + "/runs/{number}/cancel")
def cancel_run(scope: InRepository, number: Number) -> Response:
    changes.cancel(scope, number)
    return _done(scope, scope.links.to("queue", cancelled=number))


@router.post(REPOSITORY + "/compare")
def queue_comparison(scope: InRepository) -> Response:
    form = scope.visit.form
    head, base, tests = (form.get(name, "") for name in ("revision", "base", "tests"))
    try:
        changes.queue(scope, head, base, tests)
    except UserError as error:
        return queue_page(scope, form, sentence(str(error)))
    return _done(scope, scope.links.to("compare", base=base, head=head))


@router.post(REPOSITORY + "/commits/{name}/remarks")
def add_comment(scope: InRepository, name: str) -> Response:
    who, sha, work = scope.writer(), scope.commit(name), scope.work
    # A browser counts a line break as one character, and sends two.
    if not (text := scope.visit.form.get("text", "").replace("\r\n", "\n")):
        raise HTTPException(422, "The comment is blank, so it was not added.")
    if len(text) > _COMMENT_LENGTH:
        raise HTTPException(422, f"The comment is longer than {_COMMENT_LENGTH:,} characters.")
    comment = CommitComment(repository_id=work.repository.id, sha=sha, login=who)
    comment.text, comment.written_at = text, work.now
    work.session.add(comment)
    return _done(scope, f"{scope.links.commit(sha)}#comments")


@router.post(REPOSITORY + "/remarks/{number}/delete")
def delete_comment(scope: InRepository, number: Number) -> Response:
    who, comment = scope.writer(), scope.work.session.get(CommitComment, number)
    if not comment or comment.repository_id != scope.work.repository.id:
        raise NotFound
    if comment.login != who:
        raise HTTPException(403, "Only its author can delete a comment.")
    scope.work.session.delete(comment)
    return _done(scope, f"{scope.links.commit(comment.sha)}#comments")


def _done(scope: RepositoryScope, address: str) -> Response:
    scope.work.session.commit()
    return RedirectResponse(address, 303)
