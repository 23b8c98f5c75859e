"""A test's results on one branch and platform, and its metrics along them."""

from datetime import datetime
from functools import partial

from sqlalchemy import and_, select, tuple_
from sqlalchemy.orm import contains_eager

from benchwarden.report.site.entries import HistoryValue, readings_of
from benchwarden.result.model import MetricInfo
from benchwarden.result.state import State
from benchwarden.science.measures.catalogue import SHARES
from benchwarden_app.context import Work
from benchwarden_app.dashboard.queries.schemas import ApiModel, ApiResult
from benchwarden_app.store.dashboard import StoredSummary
from benchwarden_app.store.runs import RunKind, StoredResult, StoredRun

RESULTS_A_PAGE = 100
_LATEST_WITH_NAMES = 10
"""A run that broke down has no names, so they are sought among several results."""

Bounds = tuple[float | None, float | None]


class ResultSummary(ApiModel):
    """The JSON that a `StoredSummary` holds."""

    definition: str
    """The hash of the test's definition."""
    deterministic: bool
    bounds: dict[str, Bounds]
    """The smallest and the largest possible value of each metric."""
    readings: list[HistoryValue]
    """The metrics' values. A metric with more than 12 targets has only their mean."""
    earlier_names: tuple[str, ...] = ()
    """The names that the test had before it was renamed, the latest first."""


class HistoryEntry(ApiResult, ResultSummary):
    """A result, with its points in the history."""

    kind: RunKind
    pull_request: int | None

    @property
    def label(self) -> str:
        return f"{self.finished_at:%Y-%m-%d} {self.head[:7]}"


def summarise(work: Work, run: int) -> None:
    """Store the summary of each finished result of a run."""
    for result in work.session.get_one(StoredRun, run).results:
        if result.finished_at:
            summary = StoredSummary(result_id=result.id, finished_at=result.finished_at)
            summary.document = _summary(result).model_dump_json()
            work.session.merge(summary)


def _summary(stored: StoredResult) -> ResultSummary:
    result = stored.result
    return ResultSummary(
        definition=result.definition.hash,
        deterministic=result.definition.deterministic,
        bounds={info.name: _bounds(info) for info in result.definition.metrics},
        readings=[] if result.run.debug else readings_of(result),
        earlier_names=tuple(result.definition.earlier_names),
    )


def _bounds(info: MetricInfo) -> Bounds:
    if info.has_reference:
        return 0, None
    return (0, 1) if info.measure in SHARES else (None, None)


def platforms(work: Work, test: str, branch: str) -> list[str]:
    """The current platforms on which the test has a result, on the branch or in a pull request."""
    own = select(StoredResult.id).filter_by(repository_id=work.repository.id, test=test)
    return [
        name
        for name in [*work.settings.platforms, ""]
        if any(
            work.session.scalar(own.filter_by(branch=where, platform=name).limit(1))
            for where in (branch, None)
        )
    ]


def entries(
    work: Work,
    test: str,
    branch: str | None,
    platform: str,
    count: int = RESULTS_A_PAGE,
    before: StoredResult | None = None,
) -> list[HistoryEntry]:
    """A test's results, latest first. If `branch` is None, those that belong to no branch.

    On a branch they go on under its earlier names, from where the next name begins.
    """
    named = partial(_entries_named, work, branch=branch, platform=platform)
    found = named(test, count, (before.finished_at, before.id) if before else None)
    if branch is None or len(found) == count:
        return found
    latest = named(test, _LATEST_WITH_NAMES, None) if before else found
    for name in next(filter(None, (each.earlier_names for each in latest)), ()):
        oldest = found[-1] if found else before
        found += named(
            name, count - len(found), (oldest.finished_at, oldest.id) if oldest else None
        )
    return found


def _entries_named(
    work: Work,
    test: str,
    count: int,
    before: tuple[datetime | None, int] | None,
    branch: str | None,
    platform: str,
) -> list[HistoryEntry]:
    result = StoredResult
    holds = and_(
        StoredSummary.result_id == result.id, StoredSummary.finished_at == result.finished_at
    )
    only = select(result).filter_by(repository_id=work.repository.id, branch=branch)
    only = only.filter_by(test=test, platform=platform)
    own = only.add_columns(StoredRun.kind, StoredRun.pull_request, StoredSummary.document)
    own = own.join(result.run).outerjoin(StoredSummary, holds).options(contains_eager(result.run))
    own = own.where(StoredRun.kind != RunKind.BISECT, result.state != State.CANCELLED)
    own = own.where(result.finished_at.is_not(None))
    if before and before[0]:
        own = own.where(tuple_(result.finished_at, result.id) < before)
    latest = own.order_by(result.finished_at.desc(), result.id.desc()).limit(count)
    found = []
    for stored, kind, pull, summary in work.session.execute(latest).all():
        values = ResultSummary.model_validate_json(summary) if summary else _summary(stored)
        fields = dict(ApiResult.of(stored)) | dict(values)
        found.append(HistoryEntry(kind=kind, pull_request=pull, **fields))
    return found
