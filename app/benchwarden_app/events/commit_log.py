"""The worker fetches the commits of tracked branches, so that no page waits for GitHub."""

from collections.abc import Iterator
from datetime import timedelta
from itertools import islice

from sqlalchemy import select

from benchwarden.report.text import beginning
from benchwarden.words import legible
from benchwarden_app.github.payloads import ListedCommit
from benchwarden_app.store.dashboard import StoredCommit
from benchwarden_app.store.repositories import StoredBranch
from benchwarden_app.work import Work

FETCH_EVERY = timedelta(minutes=1)
_AT_FIRST, _AT_ONCE = 30, 250
"""How far back a new branch is fetched, and how far for one push. Each commit costs a request."""
_MESSAGE_LENGTH = 5000


def fetch(work: Work) -> None:
    """The task 'commits'. It asks GitHub nothing unless a branch has moved."""
    own = select(StoredBranch.name, StoredBranch.head).filter_by(repository_id=work.repository.id)
    tracked = {work.repository.default_branch, *work.settings.branches}
    has_some = work.session.scalar(
        select(StoredCommit.sha).filter_by(repository_id=work.repository.id).limit(1)
    )
    for name, head in work.session.execute(own).all():
        new = islice(_unknown(work, head), _AT_ONCE if has_some else _AT_FIRST)
        # The oldest first, so that a known commit's ancestors are known too.
        for info in reversed(list(new) if name in tracked else []):
            work.session.add(_commit(work, info, name))


def _unknown(work: Work, sha: str | None) -> Iterator[ListedCommit]:
    page: dict[str, ListedCommit] = {}
    while sha and not work.row(StoredCommit, sha):
        if sha not in page:
            page = {each.sha: each for each in work.github.commits(sha, 100)}
        if sha not in page:
            return
        yield page[sha]
        sha = page[sha].parent


def _commit(work: Work, info: ListedCommit, branch: str) -> StoredCommit:
    merged = work.github.merged_as(info.sha, branch)
    return StoredCommit(
        repository_id=work.repository.id,
        sha=info.sha,
        parent=info.parent,
        message=beginning(legible(info.message), _MESSAGE_LENGTH),
        author=legible(info.author),
        committer=legible(info.committer),
        committed_at=info.at or work.now,
        pull_request=merged.number if merged else None,
    )
