"""Which results give a commit its state.

The newest result will not do: a comparison passes whenever its base is as bad as its head.
"""

from collections import defaultdict
from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import and_, exists, or_, select

from benchwarden.result.state import State
from benchwarden_app.context import Work
from benchwarden_app.store.runs import RunKind, StoredResult, StoredRun
from benchwarden_app.store.watches import Breakage

_IS_DURING_A_REGRESSION = exists().where(
    Breakage.repository_id == StoredResult.repository_id,
    Breakage.branch == StoredResult.branch,
    Breakage.test == StoredResult.test,
    Breakage.platform == StoredResult.platform,
    Breakage.regression_id < StoredResult.id,
    or_(Breakage.ended_at.is_(None), Breakage.ended_at > StoredResult.finished_at),
)
_IS_NOT_A_PASS = StoredResult.state.not_in([State.PASSED, State.MEASURED])
_SAYS_IT_OF_THE_COMMIT = or_(
    and_(
        StoredRun.base.is_(None),
        StoredRun.kind != RunKind.BISECT,
        or_(_IS_NOT_A_PASS, ~_IS_DURING_A_REGRESSION),
    ),
    # The base of a rolling run is the last good commit.
    and_(
        StoredRun.kind == RunKind.ROLLING,
        or_(~StoredResult.has_bad_base, StoredResult.state.in_([s for s in State if s.exit_code])),
    ),
    # The base of a pull request may be broken, so only its pass is relative.
    and_(StoredRun.kind.in_([RunKind.PULL_REQUEST, RunKind.MERGE_QUEUE]), _IS_NOT_A_PASS),
)


class CommitState(NamedTuple):
    """The result that stands for one test and platform on one commit."""

    id: int
    head: str
    test: str
    platform: str
    state: State
    finished_at: datetime | None
    kind: RunKind
    base: str | None


def of_commits(work: Work, shas: Collection[str], **equal: str) -> list[CommitState]:
    """The states of these commits. `equal` may name a test and a platform."""
    columns = [getattr(StoredResult, name) for name in CommitState._fields[:-2]]
    own = select(*columns).select_from(StoredResult).filter_by(**equal).join(StoredRun)
    own = own.where(StoredRun.repository_id == work.repository.id, StoredRun.head.in_(shas))
    own = own.add_columns(StoredRun.kind, StoredRun.base).where(_SAYS_IT_OF_THE_COMMIT)
    found = defaultdict(list)
    for each in sorted(map(CommitState._make, work.session.execute(own))):
        found[each.head, each.test, each.platform].append(each)
    return list(map(_standing, found.values()))


def _standing(results: list[CommitState]) -> CommitState:
    """The worst of the newest verdicts of each kind, since cutoffs that are met end no regression.

    `results` are oldest first. A technical failure counts until the test has run again.
    """
    if not (verdicts := [each for each in results if each.state.has_verdict]):
        return results[-1]
    lasting = [each for each in verdicts if not each.state.is_technical]
    newest = {each.base and each.kind: each for each in lasting}
    return min([verdicts[-1], *newest.values()], key=lambda each: each.state.rank)
