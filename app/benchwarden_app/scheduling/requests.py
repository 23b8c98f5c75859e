"""From patterns to runs. A commit gets each test once, however often it is asked for."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from sqlalchemy import select

from benchwarden.definitions.catalog import Dropped, dropped_tests, matches
from benchwarden.errors import UserError
from benchwarden.github.placement import with_runners
from benchwarden.github.standing import foreign_bases
from benchwarden.words import suggestion
from benchwarden_app.scheduling import runs
from benchwarden_app.scheduling.catalog import Catalog, catalog_in, catalog_of
from benchwarden_app.scheduling.runs import RunRequest
from benchwarden_app.store.repositories import CommitNotice
from benchwarden_app.store.runs import StoredResult, StoredRun
from benchwarden_app.work import Work


@dataclass
class RequestedTests:
    queued: list[str] = field(default_factory=list)
    """The tests that are on their way, perhaps since earlier."""
    judged: list[str] = field(default_factory=list)
    """Those that have their verdict already."""


def ask(work: Work, request: RunRequest, patterns: Sequence[str]) -> RequestedTests:
    """Queue what is missing, and resume what broke down. Raises before it changes anything."""
    catalog = catalog_of(work, request.head)
    dropped = _dropped(work, request, catalog, patterns)
    for pattern in patterns:
        if not any(matches(name, pattern) for name in [*catalog.tests, *(d.name for d in dropped)]):
            raise UserError(f"no test matches '{pattern}'. {suggestion(pattern, catalog.tests)}")
    places = {test: catalog.platforms(work, test) for test in _picked(catalog, patterns)}
    # The runner writes their results, since it reads what accepts them.
    for each in dropped:
        places.setdefault(each.name, []).append(each.platform)
    return _fill_in(work, request, places, _earlier(work, request))


def set_problem(work: Work, head: str, asker: str, problem: str | None) -> None:
    """Say in the commit's roll-up why tests were not queued. Only that asker can take it back."""
    if problem or work.row(CommitNotice, head):
        notice = _notice(work, head)
        problems = notice.problems | {asker: problem}
        notice.problems = {name: said for name, said in problems.items() if said}


def _earlier(work: Work, request: RunRequest) -> list[StoredResult]:
    """Those that answer the request: not if their base has changes that its own lacks."""
    earlier = (
        select(StoredResult).join(StoredRun).where(StoredRun.repository_id == work.repository.id)
    )
    earlier = earlier.where(StoredRun.head == request.head, StoredRun.kind == request.kind)
    earlier = earlier.where(
        StoredRun.pull_request == request.pull_request, StoredRun.branch == request.branch
    )
    found = work.session.scalars(earlier.order_by(StoredResult.id)).all()
    bases = (each.run.base for each in found if request.base)
    foreign = foreign_bases(bases, lambda base: work.github.contains(str(request.base), base))
    return [each for each in found if each.run.base not in foreign]


def _fill_in(
    work: Work, request: RunRequest, places: dict[str, list[str]], earlier: list[StoredResult]
) -> RequestedTests:
    known = {(each.test, each.platform): each for each in earlier}
    asked = RequestedTests()
    missing: dict[str, list[str]] = {}
    for test, platforms in places.items():
        for platform in platforms:
            if not (result := known.get((test, platform))):
                missing.setdefault(platform, []).append(test)
            elif result.is_resumable:
                runs.resume(work, result.run, request.requested_by)
                result.run.label = request.label
            is_judged = result and not result.state.is_unfinished
            (asked.judged if is_judged else asked.queued).append(test)
    for platform, tests in missing.items():
        runs.enqueue(work, request, platform, tests)
    return asked


def _picked(catalog: Catalog, patterns: Sequence[str]) -> list[str]:
    return [name for name in catalog.tests if any(matches(name, each) for each in patterns)]


def _dropped(
    work: Work, request: RunRequest, head: Catalog, patterns: Sequence[str]
) -> list[Dropped]:
    if not request.base:
        return []

    def named(catalog: Catalog) -> dict[str, list[str]]:
        return {test: catalog.named_platforms(work, test) for test in _picked(catalog, patterns)}

    try:
        base = catalog_of(work, request.base)
    except UserError:  # the change may be the very fix of the base's settings
        base = catalog_in(work, request.base, head.folder)
    among = with_runners(work.settings.platforms) or [""]
    return list(dropped_tests(named(base), named(head), among))


def _notice(work: Work, head: str) -> CommitNotice:
    if not (notice := work.row(CommitNotice, head)):
        notice = CommitNotice(repository_id=work.repository.id, head=head, problems={})
        work.session.add(notice)
    return notice
