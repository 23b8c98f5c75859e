"""Flags that need many runs of a test: it drifts, or it often fails by chance."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import filterfalse
from statistics import fmean

from sqlalchemy import func, select
from sqlalchemy.orm import undefer

from benchwarden.definitions.values import parse_tolerance
from benchwarden.report.behaviour import repeats_its_base
from benchwarden.result.model import DEFAULT_VARIANT, Result
from benchwarden.result.state import Outcome, State
from benchwarden.science.bounds import GUARDED, Amount
from benchwarden.science.drift import drift
from benchwarden.words import counted, figure
from benchwarden_app.context import Work
from benchwarden_app.store.runs import RunKind, StoredResult, StoredRun
from benchwarden_app.store.watches import Breakage, BreakageCause, Watch
from benchwarden_app.watches import messages, notifications

_RECENT_RUNS, _TOO_MANY = 10, 3
_WINDOW, _LONGEST_HISTORY = 30, 1000
_RAISED_AT, _KEPT_AT = 0.001, 0.1
"""False-alarm rates per run for raising and for keeping the drift flag. The gap stops flicker."""

_Cell = tuple[str, str, str]
_MEAN = "the mean of all targets"


def update(work: Work, watch: Watch, stored: StoredResult) -> None:
    """Update the flags after a pass. Only runs of the current definition count."""
    ids = _passes(work, watch)
    spread = ids[:: max(len(ids) // _WINDOW, 1)]
    wanted = select(StoredResult).where(StoredResult.id.in_({*ids[:_WINDOW], *spread}))
    loaded = work.session.scalars(wanted.options(undefer(StoredResult.document)))
    definition = stored.result.definition.hash
    read = {each.id: (each, each.result) for each in loaded}
    alike = {n: pair for n, pair in read.items() if pair[1].definition.hash == definition}
    recent, long = ([alike[n] for n in some if n in alike] for some in (ids[:_WINDOW], spread))

    people, was_drifting = notifications.observers(work, watch), watch.drift
    chance = (_KEPT_AT if was_drifting else _RAISED_AT) / 2
    windows = ([result for _, result in reversed(window)] for window in (long, recent))
    watch.drift = next(filter(None, (_drift(window, chance) for window in windows)), None)
    if watch.drift and not was_drifting:
        notifications.notify(work, people, messages.drifting(work, watch, stored), stored.head)

    count = _stochastic_failures(work, watch, recent[:_RECENT_RUNS])
    if count >= _TOO_MANY and not watch.needs_calibration:
        often = f"{count} stochastic failures within its last {_RECENT_RUNS} runs"
        message = messages.needs_calibration(work, watch, stored, often)
        notifications.notify(work, people, message, stored.head)
    watch.needs_calibration = count >= (1 if watch.needs_calibration else _TOO_MANY)


def _passes(work: Work, watch: Watch) -> Sequence[int]:
    """The ids of the passing results since the last accepted change, newest first."""
    own = select(StoredResult.id).filter_by(repository_id=watch.repository_id, branch=watch.branch)
    own = own.filter_by(test=watch.test, platform=watch.platform).join(StoredRun)
    own = own.where(StoredResult.state.in_([State.PASSED, State.MEASURED]))
    own = own.where(StoredRun.kind.in_([RunKind.ROLLING, RunKind.PUSH]))
    if watch.accepted_at:
        own = own.where(StoredRun.queued_at >= watch.accepted_at)
    newest = own.order_by(StoredResult.finished_at.desc(), StoredResult.id.desc())
    return work.session.scalars(newest.limit(_LONGEST_HISTORY)).all()


def _stochastic_failures(
    work: Work, watch: Watch, recent: list[tuple[StoredResult, Result]]
) -> int:
    """Count the runs that passed on a second draw, and the breakages that were stochastic."""
    if not recent:
        return 0
    own = select(func.count()).select_from(Breakage).filter_by(repository_id=watch.repository_id)
    own = own.filter_by(branch=watch.branch, test=watch.test, platform=watch.platform)
    own = own.where(
        Breakage.cause == BreakageCause.STOCHASTIC, Breakage.since >= recent[-1][0].finished_at
    )
    saved = sum(
        any(each.outcome is Outcome.STOCHASTIC for each in result.metrics) for _, result in recent
    )
    return saved + (work.session.scalar(own) or 0)


def _drift(results: list[Result], false_alarm: float) -> str | None:
    """Describe the most significant drift, if there is one. `results` are oldest first."""
    metrics = {info.name: info for info in results[-1].definition.metrics} if results else {}
    series: dict[_Cell, list[float]] = defaultdict(list)
    # The test for a trend needs independent runs of equal size.
    for result in filterfalse(repeats_its_base, results):
        for cell, value in _readings(result):
            if cell[0] in metrics:
                series[cell].append(value)
    found = []
    asked = [(cell, way) for cell in series for way in GUARDED[metrics[cell[0]].better]]
    for cell, way in asked:
        limits = _tolerance(metrics[cell[0]].at(*cell[1:]).tolerance), false_alarm / len(asked)
        if each := drift(series[cell], way, *limits):
            found.append((each, cell))
    if not found:
        return None
    worst, (metric, variant, target) = min(found, key=lambda pair: pair[0].p_value)
    where = target if variant == DEFAULT_VARIANT else f"{target} ({variant})"
    start, end = figure(worst.start, worst.end), figure(worst.end, worst.start)
    return f"{metric} of {where} has gone from {start} to {end} over {counted(worst.count, 'run')}."


def _readings(result: Result) -> Iterator[tuple[_Cell, float]]:
    columns: dict[tuple[str, str], list[float | None]] = defaultdict(list)
    for each in result.metrics:
        if each.target in result.definition.muted:
            continue
        columns[each.metric, each.variant].append(each.first_draw)
        if each.first_draw is not None:
            yield (each.metric, each.variant, each.target), each.first_draw
    for (metric, variant), column in columns.items():
        known = [value for value in column if value is not None]
        if len(known) == len(column) > 1:
            yield (metric, variant, _MEAN), fmean(known)


def _tolerance(written: str | None) -> Amount | None:
    with suppress(ValueError):
        return parse_tolerance(written)
    return None
