"""Storing the commits of tracked branches, so that no dashboard page waits for GitHub."""

from collections.abc import Iterator
from itertools import islice

from sqlalchemy import select

from benchwarden.report.text import beginning
from benchwarden.words import legible
from benchwarden_app.context import Work
from benchwarden_app.github.payloads import CommitInfo
from benchwarden_app.store.dashboard import StoredCommit
from benchwarden_app.store.repositories import StoredBranch

_AT_FIRST, _AT_ONCE = 30, 250
"""The most commits fetched at first, and for one push. Each commit costs a request."""
_MESSAGE_LENGTH = 5000


def fetch(work: Work) -> None:
    """Store the new commits. GitHub is called only if a branch has moved."""
    tracked = {work.repository.default_branch, *work.settings.branches}
    has_some = work.session.scalar(
        select(StoredCommit.sha).filter_by(repository_id=work.repository.id).limit(1)
    )
    for branch in work.rows(StoredBranch):
        if branch.name in tracked:
            new = list(islice(_unknown(work, branch.head), _AT_ONCE if has_some else _AT_FIRST))
            # The oldest is stored first, so that a stored commit's ancestors are stored too.
            for info in reversed(new):
                work.session.add(_commit(work, info, branch.name))
            branch.logged = branch.head


def _unknown(work: Work, sha: str | None) -> Iterator[CommitInfo]:
    page: dict[str, CommitInfo] = {}
    while sha and not work.row(StoredCommit, sha):
        if sha not in page:
            page = {each.sha: each for each in work.github.commits(sha, 100)}
        if sha not in page:
            return
        yield page[sha]
        sha = page[sha].parent


def _commit(work: Work, info: CommitInfo, branch: str) -> StoredCommit:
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
