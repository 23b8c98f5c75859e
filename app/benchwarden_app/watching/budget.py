"""The month's CPU hours. All runs count, but only rolling runs and bisections are held back."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from benchwarden.definitions.project import Settings
from benchwarden_app.store.runs import StoredResult

_BACKGROUND_SHARE = 0.9
"""The rest is for the month's last pull requests, and for runs that cost more than expected."""
_HEAD_START = 0.1
"""The share that may be spent at once when a month begins."""


@dataclass(frozen=True)
class Budget:
    platform: str | None
    """None for all platforms together."""
    used: float
    limit: float | None

    @property
    def ceiling(self) -> float:
        """Up to which background work may fill it by the month's end."""
        return _BACKGROUND_SHARE * (self.limit or float("inf"))

    def allowance(self, now: datetime) -> float:
        """The same by now. It grows evenly, so that the month's last days are watched too."""
        start = _month_start(now)
        end = _month_start(start + timedelta(days=32))
        return self.ceiling * (_HEAD_START + (1 - _HEAD_START) * ((now - start) / (end - start)))


def budgets(session: Session, repository: int, settings: Settings, now: datetime) -> list[Budget]:
    """Of this calendar month in UTC: the whole project's, then each declared platform's.

    A run counts in the month in which it ends, and until then with what its legs have reported.
    """
    used: dict[str, float] = {}
    own = select(StoredResult.platform, func.sum(StoredResult.cpu_hours))
    own = own.filter_by(repository_id=repository).group_by(StoredResult.platform)
    for when in (StoredResult.finished_at >= _month_start(now), StoredResult.finished_at.is_(None)):
        for platform, hours in session.execute(own.where(when)):
            used[platform] = used.get(platform, 0.0) + hours
    return [
        Budget(None, sum(used.values()), settings.monthly_cpu_hours),
        *(Budget(n, used.get(n, 0.0), p.monthly_cpu_hours) for n, p in settings.platforms.items()),
    ]


def _month_start(moment: datetime) -> datetime:
    return moment.replace(day=1, hour=0, minute=0, second=0, microsecond=0)
