"""Keeping what was typed into a form that was refused, as after an expired login.

A draft is never sent. It only fills in the form again, for the person who typed it.
"""

from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from sqlalchemy import delete

from benchwarden_app.dashboard.login import author_of, local_path
from benchwarden_app.dashboard.visits import Visit
from benchwarden_app.store.dashboard import FormDraft

_RESTORE = "draft"


def keep(visit: Visit) -> None:
    """Store the form if its CSRF token is one of ours, so that no other site can plant a draft."""
    author, visitor = author_of(visit.app, visit.form.get("csrf", "")), visit.visitor
    is_theirs = visitor.person.login == author if visitor.person else not visitor.token
    if not (author and is_theirs):
        return
    page, query = _page_of_form(visit)
    if typed := {name: text for name, text in visit.form.items() if name != "csrf"}:
        visit.session.rollback()
        visit.session.execute(delete(FormDraft).filter_by(login=author))
        draft = {"login": author, "page": page, "fields": typed}
        visit.session.execute(visit.app.database.insert_new(FormDraft), draft)
        visit.session.commit()
        query[_RESTORE] = "1"
    visit.back_to = f"{page}?{urlencode(query)}" if query else page


def restore(visit: Visit) -> None:
    person, request = visit.visitor.person, visit.request
    if person and _RESTORE in request.query_params:
        draft = visit.session.get(FormDraft, person.login)
        visit.draft = draft.fields if draft and unquote(draft.page) == request.url.path else {}


def discard(visit: Visit) -> None:
    if person := visit.visitor.person:
        visit.session.execute(delete(FormDraft).filter_by(login=person.login))
        visit.session.commit()


def _page_of_form(visit: Visit) -> tuple[str, dict[str, str]]:
    """The path and query of the form's page. Without a Referer, the page above its address."""
    above = visit.request.url.path.rpartition("/")[0]
    try:
        referer = urlsplit(visit.request.headers.get("referer", ""))
    except ValueError:
        return local_path(above), {}
    page = referer.path.removeprefix(visit.app.config.root) or above
    return local_path(page), dict(parse_qsl(referer.query))
