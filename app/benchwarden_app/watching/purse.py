"""Whether the month's budgets have room for one more background run."""

from statistics import fmean

from benchwarden_app.scheduling import queue
from benchwarden_app.store.runs import Kind
from benchwarden_app.store.watches import Watch
from benchwarden_app.watching.budget import Budget, budgets
from benchwarden_app.work import Work

_RUNS_PER_BISECTION = 3
"""Both ends in full, and as much again for the commits between them."""


class Purse:
    """Ask it about the runs in the order of their turn."""

    def __init__(self, work: Work, watches: list[Watch]):
        self._now = work.now
        every = budgets(work.session, work.repository.id, work.settings, work.now)
        self._budgets = [budget for budget in every if budget.limit]
        self._costs = {
            (w.test, w.platform): w.cpu_hours for w in watches if w.cpu_hours is not None
        }
        self._live = queue.unfinished(work)
        self._saving: set[Budget] = set()

    def can_never_pay(self, watch: Watch) -> bool:
        return any((watch.cpu_hours or 0) > budget.ceiling for budget in self._of(watch))

    def pays_for(self, watch: Watch, kind: Kind) -> bool:
        """A budget saves up for the first run that it cannot yet pay, lest cheap ones starve it."""
        cost = self._expected(watch.test, watch.platform, kind)
        needs = {budget: budget.used + self._promised(budget) + cost for budget in self._of(watch)}
        if needs and not self._costs and any(run.kind.is_background for run in self._live):
            return False  # One at a time, until something is known of what they cost.
        if any(need > budget.ceiling for budget, need in needs.items()):
            return False
        self._saving |= {b for b, need in needs.items() if need > b.allowance(self._now)}
        return self._saving.isdisjoint(needs)

    def _of(self, watch: Watch) -> list[Budget]:
        return [budget for budget in self._budgets if budget.platform in (None, watch.platform)]

    def _expected(self, test: str, platform: str, kind: Kind) -> float:
        usual = self._costs.get((test, platform), fmean(self._costs.values() or [0]))
        return usual * (_RUNS_PER_BISECTION if kind is Kind.BISECT else 1)

    def _promised(self, budget: Budget) -> float:
        """What the unfinished runs have yet to spend."""
        return sum(
            max(self._expected(result.test, run.platform, run.kind) - result.cpu_hours, 0)
            for run in self._live
            for result in run.results
            if budget.platform in (None, run.platform) and result.state.is_unfinished
        )
