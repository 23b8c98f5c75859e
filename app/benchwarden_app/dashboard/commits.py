"""The commits of tracked branches: fetched by the worker, so that no page waits for GitHub."""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import islice

from pydantic import AliasPath, BaseModel, Field
from sqlalchemy import func, literal, select

from benchwarden.errors import UserError
from benchwarden.github.transport import Refused
from benchwarden.report.text import beginning
from benchwarden.words import legible
from benchwarden_app.dashboard.shapes import CommitShape, RemarkShape, Revision
from benchwarden_app.dashboard.standings import runs_of
from benchwarden_app.store.board import Commit, Remark
from benchwarden_app.store.repositories import Branch, Pull
from benchwarden_app.store.runs import Kind, Run, StoredResult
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


def recent(work: Work, branch: str, count: int, start: str | None = None) -> list[CommitShape]:
    """Along first parents, so that what a force push has dropped is not among them."""
    tip = work.row(Branch, branch)
    own = Commit.repository_id == work.repository.id
    link = (Commit.sha, Commit.parent)
    first = select(*link, literal(1).label("depth")).where(own)
    chain = first.where(Commit.sha == (start or (tip and tip.head))).cte(recursive=True)
    further = select(*link, chain.c.depth + 1).where(own, Commit.sha == chain.c.parent)
    chain = chain.union_all(further.where(chain.c.depth < count))
    shas = work.session.scalars(select(chain.c.sha).order_by(chain.c.depth)).all()
    rows = work.session.scalars(select(Commit).where(own, Commit.sha.in_(shas)))
    found = {each.sha: CommitShape.of(each) for each in rows}
    _count_results(work, found)
    remarks = select(Remark.sha, func.count()).filter_by(repository_id=work.repository.id)
    for sha, number in work.session.execute(
        remarks.where(Remark.sha.in_(shas)).group_by(Remark.sha)
    ):
        found[sha].remarks = number
    return [found[sha] for sha in shas]


def _count_results(work: Work, commits: dict[str, CommitShape]) -> None:
    counts = select(Run.head, StoredResult.state, func.count()).join(Run.results)
    counts = counts.where(Run.repository_id == work.repository.id, Run.head.in_(commits))
    counts = counts.where(Run.kind != Kind.BISECT).group_by(Run.head, StoredResult.state)
    for sha, state, number in sorted(work.session.execute(counts), key=lambda row: row[1].rank):
        commits[sha].states[state] = number


def known(work: Work, name: str) -> str:
    """The commit that a branch, a pull request as #N, or the start of a hash stands for."""
    if branch := work.row(Branch, name):
        return branch.head
    if re.fullmatch(r"#[0-9]{1,9}", name) and (pull := work.row(Pull, int(name[1:]))):
        return pull.head
    found: set[str] = set()
    if re.fullmatch(r"[0-9a-f]{7,64}", start := name.lower()):
        for table, sha in ((Commit, Commit.sha), (Run, Run.head)):
            own = select(sha).where(table.repository_id == work.repository.id).distinct()
            found.update(work.session.scalars(own.where(sha.between(start, start.ljust(64, "f")))))
    if len(found) != 1:
        how = "Give more of its hash" if found else "Give a hash, a tracked branch, or #NUMBER"
        raise UserError(f"'{beginning(name, 80)}' is not one commit that the App knows. {how}.")
    return found.pop()


def revision(work: Work, sha: str) -> Revision:
    own = select(Remark).filter_by(repository_id=work.repository.id, sha=sha).order_by(Remark.id)
    return Revision(
        sha=sha,
        commit=next(iter(recent(work, "", 1, sha)), None),
        runs=runs_of(work, sha),
        remarks=list(map(RemarkShape.of, work.session.scalars(own))),
    )
