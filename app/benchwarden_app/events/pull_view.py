"""A pull request's stored row together with its current state on GitHub."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property

from benchwarden.errors import UserError
from benchwarden.github.context import picked_by
from benchwarden_app.context import Work
from benchwarden_app.github.payloads import PullInfo
from benchwarden_app.scheduling import requests
from benchwarden_app.scheduling.runs import RunRequest
from benchwarden_app.store.repositories import Pull, Trigger
from benchwarden_app.store.runs import RunKind, StoredRun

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
        """An event that is newer than the fetched pull request may be meant for a newer head."""
        return moment > self.info.updated_at + timedelta(seconds=1) and self.is_recent(moment)

    def may_predate_head(self, moment: datetime) -> bool:
        """Whether an event of this time may be meant for an earlier head that had runs."""
        runs = self.work.rows(StoredRun, pull_request=self.pull.number)
        return moment < self.pull.head_seen_at and any(run.head != self.pull.head for run in runs)

    def is_recent(self, moment: datetime) -> bool:
        """Whether GitHub may not have reported an event of this time yet."""
        return self.work.now < moment + _GITHUB_DELAY

    @cached_property
    def settings_problem(self) -> str | None:
        """The error in the settings, if any. The first access fetches them again."""
        return self.work.refresh_settings()

    @property
    def runs(self) -> Sequence[StoredRun]:
        """The runs of the current head."""
        return self.work.rows(StoredRun, pull_request=self.pull.number, head=self.pull.head)

    @property
    def label_patterns(self) -> dict[str, list[str]]:
        return picked_by(self.info.labels, self.work.settings.labels)

    def request_tests(
        self, patterns: Sequence[str], login: str, label: str | None = None
    ) -> list[str]:
        """Queue tests on the head. The caller has checked that `login` may do so."""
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
        judged = requests.request_tests(self.work, request, patterns)
        self.stop_waiting()
        return judged

    def stop_waiting(self) -> None:
        """Clear the wait for approval, since someone with write permission has decided."""
        self.pull.awaits_approval = False
        self.set_problem(Trigger.COMMAND, None)

    def set_problem(self, trigger: Trigger, problem: str | None) -> None:
        requests.set_problem(self.work, self.pull.head, trigger.of(self.pull), problem)
