"""Turning patterns into runs. A test runs once on a commit, however often it is requested."""

from collections.abc import Sequence

from sqlalchemy import select

from benchwarden.definitions.catalog import Dropped, dropped_tests
from benchwarden.errors import UserError
from benchwarden.github.placement import with_runners
from benchwarden.github.verdict_rules import foreign_bases
from benchwarden_app.context import Work
from benchwarden_app.scheduling import runs
from benchwarden_app.scheduling.catalog import Catalog, catalog_in, catalog_of
from benchwarden_app.scheduling.runs import RunRequest
from benchwarden_app.store.repositories import CommitNotice
from benchwarden_app.store.runs import StoredResult, StoredRun


def request_tests(work: Work, request: RunRequest, patterns: Sequence[str]) -> list[str]:
    """Queue missing tests and resume interrupted ones. Any error is raised before any change.

    If nothing is left to run, since every test has a verdict already, those tests are returned.
    """
    catalog = catalog_of(work, request.head)
    dropped = _dropped(work, request, catalog, patterns)
    catalog.check_patterns(patterns, [each.name for each in dropped])
    places = {test: catalog.platforms(work, test) for test in catalog.select(patterns)}
    # Deleted tests are queued too, since only the runner reads whether that was accepted.
    for each in dropped:
        places.setdefault(each.name, []).append(each.platform)
    known = {(each.test, each.platform): each for each in _earlier(work, request)}
    missing: dict[str, list[str]] = {}
    is_pending = False
    for test, platforms in places.items():
        for platform in platforms:
            if not (result := known.get((test, platform))):
                missing.setdefault(platform, []).append(test)
            elif result.is_resumable:
                runs.resume(work, result.run, request.requested_by)
                result.run.label = request.label
            is_pending |= not result or result.state.is_unfinished
    for platform, tests in missing.items():
        runs.enqueue(work, request, platform, tests)
    return [] if is_pending else list(places)


def set_problem(work: Work, head: str, trigger: str, problem: str | None) -> None:
    """Show in the commit's roll-up why tests were not queued, or clear this trigger's problem."""
    notice = work.row(CommitNotice, head)
    if problem and not notice:
        notice = CommitNotice(repository_id=work.repository.id, head=head, problems={})
        work.session.add(notice)
    if notice:
        problems = notice.problems | {trigger: problem}
        notice.problems = {name: text for name, text in problems.items() if text}


def _earlier(work: Work, request: RunRequest) -> list[StoredResult]:
    """Earlier results for the same request, unless their base has changes that its base lacks."""
    same = select(StoredRun.id).filter_by(repository_id=work.repository.id, head=request.head)
    same = same.filter_by(kind=request.kind, pull_request=request.pull_request)
    same = same.filter_by(branch=request.branch)
    earlier = select(StoredResult).where(StoredResult.run_id.in_(same))
    found = work.session.scalars(earlier.order_by(StoredResult.id)).all()
    bases = (each.run.base for each in found if request.base)
    foreign = foreign_bases(bases, lambda base: work.github.contains(str(request.base), base))
    return [each for each in found if each.run.base not in foreign]


def _dropped(
    work: Work, request: RunRequest, head: Catalog, patterns: Sequence[str]
) -> list[Dropped]:
    if not request.base:
        return []

    def named(catalog: Catalog) -> dict[str, list[str]]:
        return {test: catalog.named_platforms(work, test) for test in catalog.select(patterns)}

    try:
        base = catalog_of(work, request.base)
    except UserError:  # The change may be the fix of the base's settings.
        base = catalog_in(work, request.base, head.folder)
    among = with_runners(work.settings.platforms) or [""]
    return list(dropped_tests(named(base), named(head), among))
