"""A request's visitor and links, and the FastAPI dependencies that check access."""

import hmac
import re
from dataclasses import dataclass, field
from typing import Annotated
from urllib.parse import quote, urlencode

from fastapi import Depends, HTTPException, Path, Request
from fastapi.responses import HTMLResponse
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from benchwarden.errors import UserError
from benchwarden.report.text import beginning
from benchwarden.words import suggestion
from benchwarden_app.config import Config
from benchwarden_app.context import App, Work
from benchwarden_app.dashboard.access import AccessLevel, Visitor
from benchwarden_app.dashboard.queries import commits, status
from benchwarden_app.dashboard.renderer import render
from benchwarden_app.store.repositories import Repository
from benchwarden_app.store.runs import StoredResult

API = "/api/v1"
LARGEST_ID = 2**63 - 1
_NAME = re.compile(r"[a-z0-9_-]{1,100}/\.?[a-z0-9_-][a-z0-9._-]{0,99}")


class NotFound(HTTPException):
    """The same error for what is missing and what is forbidden, so that no name leaks."""

    def __init__(self) -> None:
        super().__init__(404, "There is nothing here, or GitHub does not say that you may see it.")


@dataclass(frozen=True)
class Links:
    """The URLs of one repository's pages."""

    config: Config
    repository: Repository

    def to(self, path: str = "", **query: object) -> str:
        """Empty values are left out of the query, and so is the default branch."""
        if query.get("branch") == self.repository.default_branch:
            del query["branch"]
        given = urlencode({name: value for name, value in query.items() if value})
        place = quote(f"/r/{self.repository.name}/{path}".rstrip("/"))
        return self.config.root + (f"{place}?{given}" if given else place)

    def test(self, name: str, **query: object) -> str:
        return self.to(f"tests/{name}", **query)

    def commit(self, sha: str) -> str:
        return self.to(f"commits/{sha}")

    def result(self, number: int) -> str:
        return f"{self.config.root}/results/{number}/"

    def on_github(self, *parts: object) -> str:
        return "/".join([self.config.github_url, self.repository.name, *map(str, parts)])


@dataclass
class Visit:
    app: App
    request: Request
    session: Session
    visitor: Visitor
    form: dict[str, str]
    entered: list[Repository] = field(default_factory=list)
    """The repositories that the response may mention."""
    draft: dict[str, str] = field(default_factory=dict)
    """What the visitor typed into this page's form before it was refused."""
    back_to: str | None = None
    """The page of the form that is being refused."""

    def may_see_mail_addresses(self) -> bool:
        levels = (self.visitor.level(each) for each in self.entered)
        return bool(self.entered) and all(level is AccessLevel.WRITE for level in levels)

    def page(self, template: str, status: int = 200, **context: object) -> HTMLResponse:
        url, root = self.request.url, self.app.config.root
        is_page = self.request.method == "GET" and not url.path.startswith("/login")
        here = f"{url.path}?{url.query}" if url.query else url.path
        known = {
            "root": root,
            "origin": self.app.config.address(self.request.base_url).removesuffix(root),
            "here": self.back_to or (here if is_page else "/"),
            "back_to": self.back_to,
            "draft": self.draft,
            "outage": doubt.detail if (doubt := self.visitor.doubt) and status < 400 else None,
            "person": self.visitor.person,
            "notice": self.visitor.notice,
            "now": self.app.clock.now(),
            "links": None,
        }
        return HTMLResponse(render(template, **known | context), status)

    def repositories(self) -> list[Repository]:
        """The repositories that the visitor may read."""
        every = self.session.scalars(select(Repository).order_by(Repository.name)).all()
        readable = self.visitor.readable(every)
        if doubt := self.visitor.doubt:
            raise doubt
        return readable

    def enter(self, repository: Repository | None) -> "RepositoryScope":
        if not (repository and self.visitor.may_read(repository)):
            raise self.visitor.doubt or NotFound
        return self.scope_of(repository)

    def scope_of(self, repository: Repository) -> "RepositoryScope":
        """This does not check access, so pass only a repository from `repositories`."""
        self.entered.append(repository)
        work = Work(self.app, self.session, repository)
        return RepositoryScope(self, work, Links(self.app.config, repository))


@dataclass
class RepositoryScope:
    """A visit to a repository that the visitor may read."""

    visit: Visit
    work: Work
    links: Links

    def page(self, template: str, status: int = 200, **context: object) -> HTMLResponse:
        repository = self.work.repository
        may_change = self.visit.visitor.gets_forms(repository)
        known = {"links": self.links, "repository": repository, "may_change": may_change}
        return self.visit.page(template, status, **known | context)

    def branch(self, asked: str | None) -> str:
        if asked and not status.has_branch(self.work, asked):
            hint = suggestion(asked, status.branches(self.work))
            raise HTTPException(404, f"The App knows no branch '{beginning(asked, 80)}'. {hint}")
        return asked or self.work.repository.default_branch

    def result(self, number: int) -> StoredResult:
        found = self.work.session.get(StoredResult, number)
        if not found or found.repository_id != self.work.repository.id:
            raise NotFound
        return found

    def commit(self, name: str) -> str:
        try:
            return commits.resolve(self.work, name)
        except UserError as error:
            raise HTTPException(404, str(error)) from None

    def writer(self) -> str:
        """The login that sent the form or the token. It raises unless that has write access."""
        visitor, work = self.visit.visitor, self.work
        by_token = self.visit.request.url.path.startswith(API)
        login = visitor.owner_of_token(work.repository) if by_token else sender(self.visit)
        # The second check is the one for labels. It is repeated for every change, without a cache.
        if not (visitor.may_change(work.repository) and work.github.may_write(login)):
            raise visitor.doubt or HTTPException(403, "This takes write access to the repository.")
        return login


def sender(visit: Visit) -> str:
    if not (person := visit.visitor.person):
        raise HTTPException(403, "You are not logged in. Log in, and send the form again.")
    if not hmac.compare_digest(person.csrf.encode(), visit.form.get("csrf", "").encode()):
        raise HTTPException(403, "The form belongs to an earlier login, so nothing was done.")
    return person.login


async def _visit(request: Request) -> Visit:
    visit: Visit = request.state.visit
    return visit


CurrentVisit = Annotated[Visit, Depends(_visit)]


def _repository_scope(visit: CurrentVisit, owner: str, repo: str) -> RepositoryScope:
    name = f"{owner}/{repo}".lower()
    named = select(Repository).where(func.lower(Repository.name) == name)
    # A deleted repository keeps its history, and another may have taken its name.
    newest = named.order_by(Repository.active.desc(), Repository.id.desc())
    if not (found := visit.session.scalar(newest.limit(1))) and _NAME.fullmatch(name):
        # GitHub is asked anyway, or a faster answer or an outage would reveal an unknown name.
        visit.visitor.level(Repository(id=0, name=name))
    return visit.enter(found)


Number = Annotated[int, Path(ge=1, le=LARGEST_ID)]


def _result_scope(visit: CurrentVisit, number: Number) -> RepositoryScope:
    own = select(Repository).join(StoredResult).where(StoredResult.id == number)
    if not (found := visit.session.scalar(own)):
        visit.visitor.level(Repository(id=0, name=f"-/{number}"))  # as for an unknown name
    return visit.enter(found)


InRepository = Annotated[RepositoryScope, Depends(_repository_scope)]
AtResult = Annotated[RepositoryScope, Depends(_result_scope)]
