"""What every route of the dashboard starts from, and how it ends if something is wrong."""

import asyncio
import hmac
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from http import HTTPStatus
from typing import Annotated, Any
from urllib.parse import parse_qsl

from fastapi import Depends, HTTPException, Path, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse
from fastapi.routing import APIRoute
from sqlalchemy import func, select
from sqlalchemy.exc import OperationalError
from sqlalchemy.orm import Session
from starlette.concurrency import run_in_threadpool

from benchwarden.errors import PlatformError, UserError
from benchwarden.words import legible, sentence
from benchwarden_app.dashboard import commits
from benchwarden_app.dashboard.access import Visitor
from benchwarden_app.dashboard.addresses import Links, address_of, root_of
from benchwarden_app.dashboard.login import visitor_of
from benchwarden_app.dashboard.rendering import render
from benchwarden_app.store.repositories import Repository
from benchwarden_app.store.runs import StoredResult
from benchwarden_app.work import App, Work

API = "/api/v1"
LARGEST_ID = 2**63 - 1
_FORM_BYTES = 200_000
_VISITS_AT_ONCE = 8
"""Fewer than the database's connections, so that a crawler holds up no webhook."""
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; img-src 'self' data:; "
    "frame-src 'self'; frame-ancestors 'none'; base-uri 'none'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class NotFound(HTTPException):
    """The same for what is not there and for what may not be seen, so that no name leaks."""

    def __init__(self) -> None:
        super().__init__(404, "There is nothing here, or GitHub does not say that you may see it.")


@dataclass
class Visit:
    app: App
    request: Request
    session: Session
    visitor: Visitor
    form: dict[str, str]

    def page(self, template: str, status: int = 200, **context: object) -> HTMLResponse:
        url, root = self.request.url, root_of(self.app.config)
        is_page = self.request.method == "GET" and not url.path.startswith("/login")
        known = {
            "root": root,
            "origin": address_of(self.app.config, self.request).removesuffix(root),
            "here": f"{url.path}{'?' * bool(url.query)}{url.query}" if is_page else "/",
            "person": self.visitor.person,
            "notice": self.visitor.notice,
            "now": self.app.clock.now(),
            "links": None,
        }
        return HTMLResponse(render(template, **known | context), status)

    def repositories(self) -> list[Repository]:
        """Those that the visitor may read."""
        every = self.session.scalars(select(Repository).order_by(Repository.name)).all()
        return self.visitor.readable(every)

    def enter(self, repository: Repository | None) -> "Inside":
        if not (repository and self.visitor.may_read(repository)):
            raise NotFound
        return self.inside(repository)

    def inside(self, repository: Repository) -> "Inside":
        """Only for one of `repositories`."""
        work = Work(self.app, self.session, repository)
        return Inside(self, work, Links(self.app.config, repository))


@dataclass
class Inside:
    """A visit to a repository that the visitor may read."""

    visit: Visit
    work: Work
    links: Links

    def page(self, template: str, status: int = 200, **context: object) -> HTMLResponse:
        repository = self.work.repository
        known = {"links": self.links, "repository": repository}
        known["may_change"] = self.visit.visitor.gets_forms(repository)
        return self.visit.page(template, status, **known | context)

    def result(self, number: int) -> StoredResult:
        found = self.work.session.get(StoredResult, number)
        if not found or found.repository_id != self.work.repository.id:
            raise NotFound
        return found

    def commit(self, name: str) -> str:
        try:
            return commits.known(self.work, name)
        except UserError as error:
            raise HTTPException(404, str(error)) from None

    def writer(self) -> str:
        """The login of who sent the form, which only someone with write access can have."""
        login = sender(self.visit)
        if not self.visit.visitor.may_write(self.work):
            raise HTTPException(403, "This takes write access to the repository.")
        return login


def sender(visit: Visit) -> str:
    if not (person := visit.visitor.person):
        raise HTTPException(403, "You are not logged in. Log in, and send the form again.")
    if not hmac.compare_digest(person.csrf.encode(), visit.form.get("csrf", "").encode()):
        raise HTTPException(403, "The form is not of this login. Load its page again.")
    return person.login


async def _visit(request: Request) -> Visit:
    visit: Visit = request.state.visit
    return visit


TheVisit = Annotated[Visit, Depends(_visit)]


def _inside(visit: TheVisit, owner: str, repo: str) -> Inside:
    named = select(Repository).where(func.lower(Repository.name) == f"{owner}/{repo}".lower())
    # A deleted repository keeps its history, and another may have taken its name.
    newest = named.order_by(Repository.active.desc(), Repository.id.desc())
    return visit.enter(visit.session.scalar(newest.limit(1)))


Number = Annotated[int, Path(ge=1, le=LARGEST_ID)]


def _inside_of_result(visit: TheVisit, number: Number) -> Inside:
    own = select(Repository).join(StoredResult).where(StoredResult.id == number)
    return visit.enter(visit.session.scalar(own))


InRepository = Annotated[Inside, Depends(_inside)]
AtResult = Annotated[Inside, Depends(_inside_of_result)]


class VisitRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def guarded(request: Request) -> Response:
            app, state = request.app.state.app, request.app.state
            if not hasattr(state, "visits"):
                state.visits = asyncio.Semaphore(_VISITS_AT_ONCE)
            visitor = getattr(state, "visitor", None) or visitor_of(app, request)
            request.state.visit = visit = Visit(app, request, app.database.session(), visitor, {})
            try:
                visit.form = await _form(request)
                async with state.visits:
                    try:
                        response = await handle(request)
                    finally:
                        await run_in_threadpool(visit.session.close)
            except _EXPECTED as error:
                response = _refusal(visit, *_explained(error))
            for name, value in _HEADERS.items():
                response.headers.setdefault(name, value)
            return response

        return guarded


async def _form(request: Request) -> dict[str, str]:
    # PostgreSQL cannot even look for a name with this character.
    if "\0" in request.scope["path"] or b"%00" in request.scope["query_string"]:
        raise NotFound
    body = b""
    async for piece in request.stream():
        if len(body := body + piece) > _FORM_BYTES:
            raise HTTPException(413, "This is too long. Go back and shorten it.")
    return {key: legible(text).strip() for key, text in parse_qsl(body.decode(errors="replace"))}


_EXPECTED = (HTTPException, OperationalError, PlatformError, RequestValidationError, UserError)


def _explained(error: Exception) -> tuple[int, str]:
    if isinstance(error, HTTPException):
        return error.status_code, error.detail
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        return 422, f"The address has no usable '{first['loc'][-1]}'. {sentence(first['msg'])}"
    if isinstance(error, OperationalError):
        return 503, "The database does not answer. Try again in a moment."
    return 422 if isinstance(error, UserError) else 503, sentence(str(error))


def _refusal(visit: Visit, status: int, message: str) -> Response:
    if visit.request.url.path.startswith(API):
        return JSONResponse({"detail": message}, status)
    return visit.page("refusal.html", status, title=HTTPStatus(status).phrase, message=message)
