"""The wrapper around every dashboard route: session, form, security headers and error pages."""

import asyncio
from collections.abc import Callable, Coroutine
from functools import partial
from typing import Any

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.routing import APIRoute
from sqlalchemy.exc import OperationalError
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.types import Receive, Scope, Send

from benchwarden.errors import PlatformError, UserError
from benchwarden.words import legible, sentence, without_addresses
from benchwarden_app.dashboard import drafts
from benchwarden_app.dashboard.access import Visitor
from benchwarden_app.dashboard.login import visitor_of
from benchwarden_app.dashboard.visits import API, NotFound, Visit

_FORM_BYTES = 200_000
_VISITS_AT_ONCE = 8
"""This is below the database's pool size, so that a crawler cannot block webhooks."""
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; img-src 'self' data:; "
    "frame-src 'self'; frame-ancestors 'none'; base-uri 'none'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_TITLES = {
    401: "Your login has ended",
    403: "Not allowed",
    404: "Not found",
    405: "Not found",
    503: "Not available just now",
}
_EXPIRED = "Nothing was done. Log in again, and you return to the form with what you typed."

_Handler = Callable[[Request], Coroutine[Any, Any, Response]]


class VisitRoute(APIRoute):
    async def handle(self, scope: Scope, receive: Receive, send: Send) -> None:
        await RequestBodyLimitMiddleware(super().handle, _FORM_BYTES)(scope, receive, send)

    def get_route_handler(self) -> _Handler:
        return partial(_serve, super().get_route_handler())


async def no_such_page(request: Request, error: Exception) -> Response:
    """The answer to an address that no route has, or has only for another method."""
    status = error.status_code if isinstance(error, HTTPException) else 404

    async def refuse(_: Request) -> Response:
        raise HTTPException(status, "There is no page at this address. Check its spelling.")

    return await _serve(refuse, request, reads_form=False)


async def _serve(handle: _Handler, request: Request, reads_form: bool = True) -> Response:
    app, state = request.app.state.app, request.app.state
    if not hasattr(state, "visits"):
        state.visits = asyncio.Semaphore(_VISITS_AT_ONCE)
    guest = getattr(state, "visitor", None)
    visit = Visit(app, request, app.database.session(), guest or Visitor(app), {})
    request.state.visit = visit
    try:
        visit.form = await _form(request) if reads_form else {}
        async with state.visits:
            visit.visitor = guest or await run_in_threadpool(visitor_of, app, request)
            response = await _answer(handle, visit)
    except _EXPECTED as error:
        response = _refusal(visit, error)
    for name, value in _HEADERS.items():
        response.headers.setdefault(name, value)
    return response


async def _answer(handle: _Handler, visit: Visit) -> Response:
    try:
        await run_in_threadpool(drafts.restore, visit)
        response = await handle(visit.request)
        await run_in_threadpool(_hide_mail_addresses, visit, response)
        if visit.form and response.status_code == 303:
            await run_in_threadpool(drafts.discard, visit)
    except (HTTPException, PlatformError, UserError):
        await run_in_threadpool(drafts.keep, visit)
        raise
    finally:
        await run_in_threadpool(visit.session.close)
    return response


def _hide_mail_addresses(visit: Visit, response: Response) -> None:
    """The whole response is filtered, since any stored text may hold an address."""
    text = bytes(response.body).decode(errors="surrogateescape")
    if (hidden := without_addresses(text)) != text and not visit.may_see_mail_addresses():
        response.body = hidden.encode(errors="surrogateescape")
        response.headers["Content-Length"] = str(len(response.body))


async def _form(request: Request) -> dict[str, str]:
    # PostgreSQL rejects a query that has a NUL character.
    if "\0" in request.scope["path"] or b"%00" in request.scope["query_string"]:
        raise NotFound
    if request.method != "POST" or request.url.path.startswith(API):
        return {}
    form = await request.form(max_files=0)
    return {key: legible(str(text)).strip() for key, text in form.items() if text}


_EXPECTED = (HTTPException, OperationalError, PlatformError, RequestValidationError, UserError)


def _explained(error: Exception) -> tuple[int, str]:
    if isinstance(error, HTTPException):
        return error.status_code, error.detail
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        if first["loc"][0] == "body":
            return 422, _mistake_in_body(first["loc"][-1], first["msg"])
        return 422, f"The address has no usable '{first['loc'][-1]}'. {sentence(first['msg'])}"
    if isinstance(error, OperationalError):
        return 503, "The database does not answer. Try again in a moment."
    return 422 if isinstance(error, UserError) else 503, sentence(str(error))


def _mistake_in_body(place: object, message: str) -> str:
    if isinstance(place, str) and place != "body":
        return f"The key '{legible(place)}' of the body is wrong. {sentence(message)}"
    return "The body must be a JSON object, with the header Content-Type: application/json."


def _refusal(visit: Visit, error: Exception) -> Response:
    status, message = _explained(error)
    message = without_addresses(message)
    if visit.request.url.path.startswith(API):
        return JSONResponse({"detail": message}, status)
    needs_login = status == 401 or (not visit.visitor.person and status in (400, 403, 404))
    if needs_login and visit.back_to:
        status, message = 401, _EXPIRED
    elif status == 404 and not isinstance(error, NotFound):
        needs_login = False
    title = _TITLES.get(status, "That did not work")
    return visit.page("refusal.html", status, title=title, message=message, needs_login=needs_login)
