"""The month's CPU hours. All runs count, but only rolling runs and bisections are held back."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from statistics import fmean

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from benchwarden.definitions.project import Settings
from benchwarden_app.context import Work
from benchwarden_app.scheduling import queue
from benchwarden_app.store.runs import RunKind, StoredResult
from benchwarden_app.store.watches import Watch

_BACKGROUND_SHARE = 0.9
"""The rest is kept for the month's last pull requests, and for unexpectedly costly runs."""
_HEAD_START = 0.1
"""The share that may be spent at once when a month begins."""


@dataclass(frozen=True)
class MonthlyBudget:
    platform: str | None
    """None for all platforms together."""
    used: float
    limit: float | None

    @property
    def ceiling(self) -> float:
        """The CPU hours up to which background runs may fill the budget by the month's end."""
        return _BACKGROUND_SHARE * (self.limit or float("inf"))

    def allowance(self, now: datetime) -> float:
        """The ceiling as of now. It grows evenly, so that the month's last days are covered too."""
        start = _month_start(now)
        end = _month_start(start + timedelta(days=32))
        return self.ceiling * (_HEAD_START + (1 - _HEAD_START) * ((now - start) / (end - start)))


def budgets(
    session: Session, repository: int, settings: Settings, now: datetime
) -> list[MonthlyBudget]:
    """The budgets of this calendar month in UTC: the whole project's, then each platform's.

    A run counts in the month in which it ends, and until then with what its legs have reported.
    """
    used: dict[str, float] = {}
    own = select(StoredResult.platform, func.sum(StoredResult.cpu_hours))
    own = own.filter_by(repository_id=repository).group_by(StoredResult.platform)
    for when in (StoredResult.finished_at >= _month_start(now), StoredResult.finished_at.is_(None)):
        for platform, hours in session.execute(own.where(when)):
            used[platform] = used.get(platform, 0.0) + hours
    found = [MonthlyBudget(None, sum(used.values()), settings.monthly_cpu_hours)]
    for name, declared in settings.platforms.items():
        found.append(MonthlyBudget(name, used.get(name, 0.0), declared.monthly_cpu_hours))
    return found


def _month_start(moment: datetime) -> datetime:
    return moment.replace(day=1, hour=0, minute=0, second=0, microsecond=0)


_RUNS_PER_BISECTION = 3
"""A bisection samples both ends in full, and about as much again for the commits between them."""


class BudgetGate:
    """Decides whether the budgets allow another background run. Ask in the order of the queue."""

    def __init__(self, work: Work, watches: Sequence[Watch]):
        self._now = work.now
        every = budgets(work.session, work.repository.id, work.settings, work.now)
        self._budgets = [budget for budget in every if budget.limit]
        self._costs = {
            (w.test, w.platform): w.cpu_hours for w in watches if w.cpu_hours is not None
        }
        self._live = queue.unfinished(work)
        self._saving: set[MonthlyBudget] = set()

    def never_allows(self, watch: Watch) -> bool:
        return any((watch.cpu_hours or 0) > budget.ceiling for budget in self._of(watch))

    def allows(self, watch: Watch, kind: RunKind) -> bool:
        """Later runs wait until the next one is affordable, so that cheap runs cannot starve it."""
        cost = self._expected(watch.test, watch.platform, kind)
        needs = {budget: budget.used + self._promised(budget) + cost for budget in self._of(watch)}
        if needs and not self._costs and any(run.kind.is_background for run in self._live):
            return False  # Runs go one at a time until some cost is known.
        if any(need > budget.ceiling for budget, need in needs.items()):
            return False
        self._saving |= {b for b, need in needs.items() if need > b.allowance(self._now)}
        return self._saving.isdisjoint(needs)

    def _of(self, watch: Watch) -> list[MonthlyBudget]:
        return [budget for budget in self._budgets if budget.platform in (None, watch.platform)]

    def _expected(self, test: str, platform: str, kind: RunKind) -> float:
        usual = self._costs.get((test, platform), fmean(self._costs.values() or [0]))
        return usual * (_RUNS_PER_BISECTION if kind is RunKind.BISECT else 1)

    def _promised(self, budget: MonthlyBudget) -> float:
        """The CPU hours that the unfinished runs are still expected to use."""
        return sum(
            max(self._expected(result.test, run.platform, run.kind) - result.cpu_hours, 0)
            for run in self._live
            for result in run.results
            if budget.platform in (None, run.platform) and result.state.is_unfinished
        )
