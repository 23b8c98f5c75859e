"""Holds back the samples of several commits, so that they are submitted together and take turns."""

from collections.abc import Collection, Generator

from benchwarden.execution.backend import Backend, Submission


class Turns:
    def __init__(self, backend: Backend, members: Collection[object]):
        self._backend = backend
        self._offers: dict[object, Submission | None] = dict.fromkeys(members)
        self._waiting: set[object] = set()

    @property
    def has_news(self) -> bool:
        """Whether a member that waits could go on."""
        return any(map(self._may_go_on, self._waiting))

    def submit(self, member: object, submission: Submission) -> Generator[float, None, None]:
        """Wait until every other member has samples to run too, or has left."""
        self._offers[member] = submission
        self._waiting.add(member)
        while not self._may_go_on(member):
            yield self._backend.poll_interval
        self._waiting.remove(member)
        if ready := self._offers[member] and list(filter(None, self._offers.values())):
            self._offers = dict.fromkeys(self._offers)
            self._backend.submit_together(ready)

    def leave(self, member: object) -> None:
        del self._offers[member]
        self._waiting.discard(member)

    def _may_go_on(self, member: object) -> bool:
        return not self._offers[member] or all(self._offers.values())
