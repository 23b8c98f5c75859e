"""The page that confirms an acceptance, and the forms that make and undo it."""

from fastapi import APIRouter, Response
from fastapi.responses import RedirectResponse

from benchwarden.errors import UserError
from benchwarden.result.acceptance_rules import acceptance_of
from benchwarden.words import sentence
from benchwarden_app.dashboard import changes
from benchwarden_app.dashboard.visit_route import VisitRoute
from benchwarden_app.dashboard.visits import AtResult, Number, RepositoryScope
from benchwarden_app.store.runs import INTENDED

router = APIRouter(route_class=VisitRoute, include_in_schema=False)


@router.get("/results/{number}/accept")
def confirm_acceptance(scope: AtResult, number: Number) -> Response:
    return _confirmation(scope, number)


@router.post("/results/{number}/accept")
def accept_result(scope: AtResult, number: Number) -> Response:
    """Rolling runs have no check on GitHub, so this is their only Accept button."""
    try:
        changes.accept(scope, number, scope.visit.form.get("reason", ""))
    except UserError as error:
        return _confirmation(scope, number, sentence(str(error)))
    return RedirectResponse(scope.links.result(number), 303)


@router.post("/results/{number}/unaccept")
def unaccept_result(scope: AtResult, number: Number) -> Response:
    changes.unaccept(scope, number)
    return RedirectResponse(scope.links.result(number), 303)


def _confirmation(scope: RepositoryScope, number: int, problem: str = "") -> Response:
    stored, today = scope.result(number), scope.work.now.date()
    entry = acceptance_of(stored.result, INTENDED, today, "you") if stored.is_acceptable else None
    return scope.page(
        "accept.html", 422 if problem else 200, stored=stored, entry=entry, problem=problem
    )
