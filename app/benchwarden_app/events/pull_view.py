"""A pull request while it is being looked at."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property

from sqlalchemy import select

from benchwarden.errors import UserError
from benchwarden.github.context import picked_by
from benchwarden_app.github.payloads import PullInfo
from benchwarden_app.scheduling import requests
from benchwarden_app.scheduling.runs import RunRequest
from benchwarden_app.store.repositories import Pull, Trigger
from benchwarden_app.store.runs import RunKind, StoredRun
from benchwarden_app.work import Work

_GITHUB_DELAY = timedelta(minutes=5)


@dataclass
class PullView:
    work: Work
    pull: Pull
    info: PullInfo

    @property
    def from_fork(self) -> bool:
        return self.info.head_repository != self.work.repository.id

    def is_too_new(self, moment: datetime) -> bool:
        """What came after the pull request was read may be meant for a newer head."""
        return moment > self.info.updated_at + timedelta(seconds=1) and self.is_recent(moment)

    def is_recent(self, moment: datetime) -> bool:
        """Word of it may still be on its way."""
        return self.work.now < moment + _GITHUB_DELAY

    @cached_property
    def settings_problem(self) -> str | None:
        """Asking for it brings the settings up to date."""
        return self.work.refresh_settings()

    @property
    def runs(self) -> Sequence[StoredRun]:
        """Those of its head."""
        own = select(StoredRun).filter_by(
            repository_id=self.pull.repository_id,
            pull_request=self.pull.number,
            head=self.pull.head,
        )
        return self.work.session.scalars(own).all()

    @property
    def label_patterns(self) -> dict[str, list[str]]:
        return picked_by(self.info.labels, self.work.settings.labels)

    def ask(
        self, patterns: Sequence[str], login: str, label: str | None = None
    ) -> requests.RequestedTests:
        """Have tests run on its head, for someone who is known to be allowed that."""
        if self.settings_problem:
            raise UserError(self.settings_problem)
        request = RunRequest(
            kind=RunKind.PULL_REQUEST,
            head=self.pull.head,
            base=self.work.github.base_for(self.pull.head, self.info.base),
            pull_request=self.pull.number,
            trusted=not self.from_fork,
            requested_by=login,
            label=label,
        )
        asked = requests.ask(self.work, request, patterns)
        self.stop_waiting()
        return asked

    def stop_waiting(self) -> None:
        """Someone with write permission has said which tests are wanted."""
        self.pull.awaits_approval = False
        self.set_problem(Trigger.COMMAND, None)

    def set_problem(self, asker: Trigger, problem: str | None) -> None:
        requests.set_problem(self.work, self.pull.head, asker.of(self.pull), problem)
