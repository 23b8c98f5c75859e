"""Queries for commits, with their results, bisections and comments."""

import re

from sqlalchemy import func, literal, select

from benchwarden.errors import UserError
from benchwarden.report.text import beginning
from benchwarden_app.context import Work
from benchwarden_app.dashboard.queries import commit_states
from benchwarden_app.dashboard.queries.schemas import ApiComment, ApiCommit, CommitDetails
from benchwarden_app.dashboard.queries.status import runs_of
from benchwarden_app.store.dashboard import CommitComment, StoredCommit
from benchwarden_app.store.repositories import Pull, StoredBranch
from benchwarden_app.store.runs import StoredRun
from benchwarden_app.store.watches import Breakage


def recent(work: Work, branch: str, count: int, start: str | None = None) -> list[ApiCommit]:
    """A branch's latest commits along first parents, which omits those dropped by a force push."""
    tip = work.row(StoredBranch, branch)
    own = StoredCommit.repository_id == work.repository.id
    shas = ancestry(work, start or ((tip.logged or tip.head) if tip else ""), count)
    rows = work.session.scalars(select(StoredCommit).where(own, StoredCommit.sha.in_(shas)))
    found = {each.sha: ApiCommit.of(each) for each in rows}
    _count_results(work, found)
    _add_bisections(work, found)
    remarks = select(CommitComment.sha, func.count()).filter_by(repository_id=work.repository.id)
    remarks = remarks.where(CommitComment.sha.in_(shas)).group_by(CommitComment.sha)
    for sha, number in work.session.execute(remarks):
        found[sha].remarks = number
    return [found[sha] for sha in shas]


def ancestry(work: Work, sha: str, count: int) -> list[str]:
    """The commit and its first parents, the newest first, as far as they are stored."""
    own = StoredCommit.repository_id == work.repository.id
    link = (StoredCommit.sha, StoredCommit.parent)
    first = select(*link, literal(1).label("depth")).where(own)
    chain = first.where(StoredCommit.sha == sha).cte(recursive=True)
    further = select(*link, chain.c.depth + 1).where(own, StoredCommit.sha == chain.c.parent)
    chain = chain.union_all(further.where(chain.c.depth < count))
    return list(work.session.scalars(select(chain.c.sha).order_by(chain.c.depth)))


def parent(work: Work, sha: str) -> str | None:
    commit = work.row(StoredCommit, sha)
    return commit.parent if commit else None


def _count_results(work: Work, commits: dict[str, ApiCommit]) -> None:
    for each in sorted(commit_states.of_commits(work, commits), key=lambda each: each.state.rank):
        states = commits[each.head].states
        states[each.state] = states.get(each.state, 0) + 1


def _add_bisections(work: Work, commits: dict[str, ApiCommit]) -> None:
    own = select(Breakage).filter_by(repository_id=work.repository.id)
    blamed = own.with_only_columns(Breakage.culprit, Breakage.test).distinct()
    for sha, test in sorted(work.session.execute(blamed.where(Breakage.culprit.in_(commits)))):
        commits[sha or ""].culprit_of.append(test)
    for breakage in work.rows(Breakage, ended_at=None):
        search = breakage.bisection.result.bisection if breakage.bisection else None
        if not search:
            continue
        for each in search.commits:
            if each.sha in commits and (each.samples or each.problem):
                commits[each.sha].bisected_for.append(breakage.test)


def resolve(work: Work, name: str) -> str:
    """Resolve a branch, a pull request as #N, or the start of a hash to a full hash."""
    if branch := work.row(StoredBranch, name):
        return branch.head
    if re.fullmatch(r"#[0-9]{1,9}", name) and (pull := work.row(Pull, int(name[1:]))):
        return pull.head
    found: set[str] = set()
    if re.fullmatch(r"[0-9a-f]{7,64}", start := name.lower()):
        for table, sha in ((StoredCommit, StoredCommit.sha), (StoredRun, StoredRun.head)):
            own = select(sha).where(table.repository_id == work.repository.id).distinct()
            found.update(work.session.scalars(own.where(sha.between(start, start.ljust(64, "f")))))
    if len(found) != 1:
        how = "Give more of its hash" if found else "Give a hash, a tracked branch, or #NUMBER"
        raise UserError(f"'{beginning(name, 80)}' is not one commit that the App knows. {how}.")
    return found.pop()


def details(work: Work, sha: str) -> CommitDetails:
    return CommitDetails(
        sha=sha,
        commit=next(iter(recent(work, "", 1, sha)), None),
        runs=runs_of(work, sha),
        remarks=list(map(ApiComment.of, work.rows(CommitComment, sha=sha))),
    )
