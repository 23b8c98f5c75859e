"""The worker fetches the commits of tracked branches, so that no page waits for GitHub."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import islice

from pydantic import AliasPath, BaseModel, Field
from sqlalchemy import select

from benchwarden.github.transport import Refused
from benchwarden.report.text import beginning
from benchwarden.words import legible
from benchwarden_app.store.board import Commit
from benchwarden_app.store.repositories import Branch
from benchwarden_app.work import Work

FETCH_EVERY = timedelta(minutes=1)
_AT_FIRST, _AT_ONCE = 30, 250
"""How far back a new branch is fetched, and how far for one push. Each commit costs a request."""
_MESSAGE_LENGTH = 5000


class Listed(BaseModel):
    """A commit, as GitHub lists it."""

    sha: str
    parent: str | None = Field(None, validation_alias=AliasPath("parents", 0, "sha"))
    message: str = Field(validation_alias=AliasPath("commit", "message"))
    author: str = Field("", validation_alias=AliasPath("commit", "author", "name"))
    committer: str = Field("", validation_alias=AliasPath("commit", "committer", "name"))
    at: datetime | None = Field(None, validation_alias=AliasPath("commit", "committer", "date"))


def fetch(work: Work) -> None:
    """The task 'commits'. It asks GitHub nothing unless a branch has moved."""
    own = select(Branch.name, Branch.head).filter_by(repository_id=work.repository.id)
    tracked = {work.repository.default_branch, *work.settings.branches}
    has_some = work.session.scalar(
        select(Commit.sha).filter_by(repository_id=work.repository.id).limit(1)
    )
    for name, head in work.session.execute(own).all():
        new = islice(_unknown(work, head), _AT_ONCE if has_some else _AT_FIRST)
        # The oldest first, so that a known commit's ancestors are known too.
        for info in reversed(list(new) if name in tracked else []):
            work.session.add(_commit(work, info, name))


def listed(work: Work, revision: str, count: int) -> list[Listed]:
    """The newest commits up to a branch, tag or hash. Empty if GitHub has no such thing."""
    api = work.app.github.api(work.repository.installation, before=work.session.commit)
    try:
        found = api.get(f"/repos/{work.repository.name}/commits", sha=revision, per_page=str(count))
    except Refused as refusal:
        if refusal.status in (404, 409, 422):
            return []
        raise
    return list(map(Listed.model_validate, found))


def _unknown(work: Work, sha: str | None) -> Iterator[Listed]:
    page: dict[str, Listed] = {}
    while sha and not work.row(Commit, sha):
        if sha not in page:
            page = {each.sha: each for each in listed(work, sha, 100)}
        if sha not in page:
            return
        yield page[sha]
        sha = page[sha].parent


def _commit(work: Work, info: Listed, branch: str) -> Commit:
    merged = work.github.merged_as(info.sha, branch)
    return Commit(
        repository_id=work.repository.id,
        sha=info.sha,
        parent=info.parent,
        message=beginning(legible(info.message), _MESSAGE_LENGTH),
        author=legible(info.author),
        committer=legible(info.committer),
        committed_at=info.at or work.now,
        pull_request=merged.number if merged else None,
    )
