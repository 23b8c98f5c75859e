"""Two commits test by test, with the verdict of any run that compared them."""

from sqlalchemy import select, tuple_
from sqlalchemy.orm import contains_eager

from benchwarden.report.styles import CHANGE_STYLES, STATE_STYLES, StatusStyle
from benchwarden.result.comparison import Judgement
from benchwarden.result.state import State
from benchwarden_app.context import Work
from benchwarden_app.dashboard.queries import commit_states, commits
from benchwarden_app.dashboard.queries.schemas import ApiModel, ApiResult
from benchwarden_app.store.runs import RunKind, StoredResult, StoredRun
from benchwarden_app.store.watches import Breakage, Watch

_ANCESTORS = 100
_Key = tuple[str, str]
"""A test and a platform."""


class ComparedTest(ApiModel):
    """One test and platform on two commits."""

    test: str
    platform: str
    base: ApiResult | None
    head: ApiResult | None
    """Each commit's own state. A pass against a base that may be broken is none."""
    compared: ApiResult | None
    """The result of a run of the one against the other. It may be unfinished."""
    verdict: Judgement | None
    """What that run found of its own head, which is this base if `is_reversed`."""
    is_reversed: bool
    is_trusted: bool
    """False if that run had a fork's code, which could have written any verdict."""
    bisection_id: int | None
    """The bisection that found one of the two to be the culprit, if the other is its parent."""

    @property
    def style(self) -> StatusStyle | None:
        """The verdict, unless the result is red for another reason, such as a missed cutoff."""
        if not self.compared:
            return None
        state = self.compared.state
        if self.verdict == "regressed" or (self.verdict and state is State.PASSED):
            return CHANGE_STYLES[self.verdict]
        return STATE_STYLES[state]

    @property
    def needs_a_run(self) -> bool:
        state = self.compared.state if self.compared else State.CANCELLED
        return state is State.CANCELLED or state.is_technical


def of_commits(work: Work, base: str, head: str) -> list[ComparedTest]:
    """The tests that ran on either commit or are watched. Those with an answer come first."""
    states = commit_states.of_commits(work, [base, head])
    wanted = select(StoredResult).where(StoredResult.id.in_([each.id for each in states]))
    rows = work.session.scalars(wanted.join(StoredRun).options(contains_eager(StoredResult.run)))
    own = {(each.head, each.test, each.platform): ApiResult.of(each) for each in rows}
    compared = {(each.test, each.platform): each for each in reversed(between(work, base, head))}
    bisections, found = _bisections(work, base, head), []
    for key in sorted(_tests(work, base, head) | bisections.keys()):
        stored = compared.get(key)
        comparison = stored.result.comparison if stored and not _is_open(stored) else None
        found.append(
            ComparedTest(
                test=key[0],
                platform=key[1],
                base=own.get((base, *key)),
                head=own.get((head, *key)),
                compared=stored and ApiResult.of(stored),
                verdict=comparison.verdict if comparison else None,
                is_reversed=stored is not None and stored.head != head,
                is_trusted=stored is None or stored.run.trusted,
                bisection_id=bisections.get(key),
            )
        )
    return sorted(found, key=_interest)


def between(work: Work, base: str, head: str, **equal: str) -> list[StoredResult]:
    """The results that compare the two commits in either order, the best answer first."""
    own = select(StoredResult).filter_by(**equal).join(StoredRun)
    own = own.where(StoredRun.repository_id == work.repository.id, StoredRun.head.in_([base, head]))
    own = own.where(tuple_(StoredRun.base, StoredRun.head).in_([(base, head), (head, base)]))
    own = own.where(StoredRun.kind != RunKind.BISECT).options(contains_eager(StoredResult.run))

    def preference(each: StoredResult) -> tuple[bool, bool, bool, bool, int]:
        ended_badly = each.is_resumable
        return ended_badly, _is_open(each), not each.run.trusted, each.head != head, -each.id

    return sorted(work.session.scalars(own), key=preference)


def earlier_result(work: Work, stored: StoredResult) -> ApiResult | None:
    """The test's result on the nearest ancestor that has one."""
    ancestors = commits.ancestry(work, stored.head, _ANCESTORS)[1:]
    run = stored.run
    # A base that was chosen by hand may be the newer commit.
    if run.base and not run.has_chosen_base:
        ancestors += commits.ancestry(work, run.base, _ANCESTORS) or [run.base]
    found = commit_states.of_commits(work, ancestors, test=stored.test, platform=stored.platform)
    ids = {each.head: each.id for each in found if each.state.has_verdict}
    nearest = next((ids[sha] for sha in ancestors if sha in ids), None)
    return ApiResult.of(work.session.get_one(StoredResult, nearest)) if nearest else None


def _is_open(stored: StoredResult) -> bool:
    """Whether it leaves the question open."""
    return stored.state.is_unfinished or stored.is_resumable


def _tests(work: Work, base: str, head: str) -> set[_Key]:
    ran = select(StoredResult.test, StoredResult.platform).join(StoredRun)
    ran = ran.where(StoredRun.repository_id == work.repository.id, StoredRun.head.in_([base, head]))
    watched = select(Watch.test, Watch.platform)
    watched = watched.filter_by(
        repository_id=work.repository.id, branch=work.repository.default_branch
    )
    return {(test, platform) for test, platform in work.session.execute(ran.union(watched))}


def _bisections(work: Work, base: str, head: str) -> dict[_Key, int | None]:
    for parent, sha in ((base, head), (head, base)):
        if commits.parent(work, sha) == parent:
            return {(b.test, b.platform): b.bisection_id for b in work.rows(Breakage, culprit=sha)}
    return {}


def _interest(each: ComparedTest) -> tuple[bool, int, bool]:
    differs = each.base and each.head and each.base.state != each.head.state
    rank = each.compared.state.rank if each.compared and not each.needs_a_run else len(State)
    return not each.bisection_id, rank, not differs
