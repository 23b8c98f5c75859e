"""The pass over all watches after each change of the queue, and synchronising a branch's
watches with its tests, their observers and the settings.
"""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from benchwarden.definitions import project
from benchwarden.definitions.files.observers import Observer, parse_observers
from benchwarden.errors import UserError
from benchwarden.report.text import cpu_time
from benchwarden.tables.text import decode
from benchwarden.words import legible
from benchwarden_app.context import Work
from benchwarden_app.scheduling import queue, runs
from benchwarden_app.scheduling.catalog import Catalog, catalog_of, matches_any
from benchwarden_app.store.repositories import StoredBranch
from benchwarden_app.store.watches import EndReason, Watch, WatchSync
from benchwarden_app.watches import breakages, rolling
from benchwarden_app.watches.budget import BudgetGate

log = logging.getLogger(__name__)


@dataclass
class _BranchTests:
    """The tests to watch. One missing from `platforms` or `observers` keeps its old values."""

    tests: list[str] = field(default_factory=list)
    platforms: dict[str, list[str]] = field(default_factory=dict)
    observers: dict[str, list[Observer]] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)


def check_watches(work: Work) -> None:
    """Escalate breakages, and start or preempt background runs. It does not call GitHub."""
    branches = {*(each.branch for each in work.rows(WatchSync)), *work.settings.branches}
    outdated = [name for name in sorted(branches) if _is_old(work, name)]
    for branch in outdated:
        work.add_task("survey", branch=branch)
    for breakage in breakages.still_open(work):
        breakages.escalate(work, breakage)
    rolling.preempt(work)
    rolling.fill_slots(work, outdated)


def sync_watches(work: Work, branch: str) -> None:
    if not _is_old(work, branch):
        return
    last, watches = work.row(WatchSync, branch), work.rows(Watch, branch=branch)
    if not (head := _head(work, branch)):
        for watch in watches:
            _unwatch(work, watch)
        work.session.delete(last)
    else:
        found = _read_tests(work, work.settings.branches[branch], head, watches)
        if last and not work.github.contains(head, last.head):
            _recover_from_force_push(work, branch, head, watches)
        _apply(work, branch, found, watches)
        _record(work, branch, head, found.problems)
    work.add_task("watch")


def _head(work: Work, name: str) -> str | None:
    """The head of the branch, or None unless it exists and is tracked."""
    branch = work.row(StoredBranch, name) if name in work.settings.branches else None
    return branch.head if branch else None


def _is_old(work: Work, name: str) -> bool:
    head, last = _head(work, name), work.row(WatchSync, name)
    if last is None:
        return head is not None
    return (last.head, last.settings) != (head, work.repository.settings)


def _read_tests(
    work: Work, wanted: project.Branch, head: str, watches: Sequence[Watch]
) -> _BranchTests:
    try:
        catalog = catalog_of(work, head)
    except UserError as error:
        return _BranchTests([watch.test for watch in watches], problems=[str(error)])
    patterns = list(dict.fromkeys([*wanted.rolling, *wanted.on_push]))
    found = _BranchTests(catalog.select(patterns))
    for pattern in patterns:
        if not catalog.select([pattern]):
            problem = f"benchwarden.yml: no test matches '{pattern}'. Fix it, or remove it."
            found.problems.append(problem)
    for test in found.tests:
        try:
            found.platforms[test] = catalog.platforms(work, test)
            found.observers[test] = _observers(work, catalog, test)
        except UserError as error:
            found.problems.append(str(error))
    found.problems += _too_costly(work, catalog, watches)
    return found


def _too_costly(work: Work, catalog: Catalog, watches: Sequence[Watch]) -> Iterator[str]:
    """Report tests that no month can afford. An edited test gets one run to measure its cost."""
    gate = BudgetGate(work, watches)
    for watch in (each for each in watches if each.rolling and gate.never_allows(each)):
        measured = catalog_of(work, watch.ran or catalog.commit)
        if measured.tests.get(watch.test) != catalog.tests.get(watch.test):
            watch.cpu_hours = None
        else:
            hours = cpu_time(watch.cpu_hours or 0)
            yield (
                f"{watch.test} takes about {hours} CPU hours, more than a month has for rolling "
                "runs. Raise monthly_cpu_hours, or ask for less in its test.yml."
            )


def _observers(work: Work, catalog: Catalog, test: str) -> list[Observer]:
    if not (file := catalog.observers.get(test)):
        return []
    path = Path(catalog.folder, file.path)
    return parse_observers(decode(catalog.read(work.github, file), path), path)


def _apply(work: Work, branch: str, found: _BranchTests, watches: Sequence[Watch]) -> None:
    known = {(watch.test, watch.platform): watch for watch in watches}
    own = {"repository_id": work.repository.id, "branch": branch, "waiting_since": work.now}
    for test in dict.fromkeys(found.tests):
        before = [watch.platform for watch in watches if watch.test == test]
        for platform in found.platforms.get(test, before):
            watch = known.pop((test, platform), None) or Watch(test=test, platform=platform, **own)
            _update(work, watch, found.observers.get(test))
            work.session.add(watch)
    for watch in known.values():
        _unwatch(work, watch)


def _update(work: Work, watch: Watch, observers: list[Observer] | None) -> None:
    was_rolling = watch.rolling
    watch.rolling = matches_any(watch.test, work.settings.branches[watch.branch].rolling)
    if observers is not None:
        here = [each for each in observers if each.branch in (None, watch.branch)]
        watch.owners = [each.who for each in here if not each.lead]
        watch.leads = [each.who for each in here if each.lead]
    if was_rolling and not watch.rolling:
        rolling.stop(work, watch, "The test is no longer among the rolling ones.")
        if breakage := breakages.about_results(work, watch):
            breakage.regression = None  # No comparison will come to clear it.


def _unwatch(work: Work, watch: Watch) -> None:
    rolling.stop(work, watch, "The test is no longer watched.")
    for breakage in breakages.of_watch(work, watch):
        breakages.end(work, breakage, EndReason.UNWATCHED)
    work.session.delete(watch)


def _record(work: Work, branch: str, head: str, problems: list[str]) -> None:
    last, problems = work.row(WatchSync, branch), [legible(problem) for problem in problems]
    for problem in problems:
        if not last or problem not in last.problems:
            log.warning("%s, branch %s: %s", work.repository.name, branch, problem)
    own = {"repository_id": work.repository.id, "settings": work.repository.settings}
    work.session.merge(WatchSync(branch=branch, head=head, problems=problems, **own))


def _recover_from_force_push(work: Work, branch: str, head: str, watches: Sequence[Watch]) -> None:
    """Replace each commit that a force push removed by its newest remaining ancestor.

    A red test stays red until it has run on the new history.
    """
    broken = breakages.still_open(work, branch=branch)
    live = [r for r in queue.unfinished(work) if r.branch == branch and r.kind.is_background]
    commits = {
        *(each for w in watches for each in (w.ran, w.passed, w.base, w.result and w.result.head)),
        *(each for b in broken for each in (b.good, b.bad, b.culprit)),
        *(run.head for run in live),
    }
    left: dict[str | None, str | None] = {None: None}
    left |= {commit: work.github.merge_base(commit, head) for commit in commits if commit}

    def is_gone(commit: str | None) -> bool:
        return left[commit] != commit

    for run in live:
        if is_gone(run.head):
            runs.cancel(work, run, f"A force push took its commit off {branch}.")
    for watch in watches:
        watch.ran, watch.passed, watch.base = left[watch.ran], left[watch.passed], left[watch.base]
        watch.recheck = None
        if watch.result and is_gone(watch.result.head):
            watch.result = None
    for breakage in broken:
        if is_gone(breakage.culprit or breakage.bad):
            breakages.reset_bisection(work, breakage)
            breakage.good, breakage.bad = left[breakage.good], None
