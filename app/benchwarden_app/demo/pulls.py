"""The demo's pull requests, as GitHub's API would give them."""

from collections.abc import Callable
from datetime import timedelta

from benchwarden.execution.demo_repository import BRANCH
from benchwarden.github.transport import Call, Json
from benchwarden_app.clock import Clock
from benchwarden_app.demo.project import PULLS, DemoProject

_LABELLED_AGO = timedelta(minutes=10)
"""Long enough that the App does not wait for a webhook about a fork's label."""


class DemoPulls:
    def __init__(self, project: DemoProject):
        self._plans = {str(number): plan for number, plan in enumerate(PULLS, 1)}
        self.heads = {number: project.propose(plan) for number, plan in self._plans.items()}
        self._opened_at: dict[str, str] = {}
        self.routes: dict[str, Callable[..., Json]] = {
            "/pulls": lambda call: [self._pull(call, number) for number in self._opened_at],
            r"/pulls/(\d+)": self._pull,
            r"/issues/(\d+)/events": self._events,
            r"/issues/(\d+)/comments": self._comments,
            r"/issues/\d+/labels/.+": lambda _: {},
        }

    def open_all(self) -> None:
        self._opened_at = dict.fromkeys(self._plans, (Clock().now() - _LABELLED_AGO).isoformat())

    def _pull(self, _: Call, number: str) -> Json:
        plan = self._plans[number]
        return {
            "number": number,
            "title": plan.patch.message,
            "state": "open",
            "user": {"login": plan.author},
            "labels": [{"name": plan.label}] if plan.label else [],
            "updated_at": self._opened_at[number],
            "head": {"sha": self.heads[number], "repo": {"id": 2 if plan.from_fork else 1}},
            "base": {"ref": BRANCH},
        }

    def _events(self, _: Call, number: str) -> Json:
        added = {"event": "labeled", "actor": {"login": "you"}}
        return [self._entry(number) | added | {"label": {"name": self._plans[number].label}}]

    def _comments(self, _: Call, number: str) -> Json:
        body = self._plans[number].comment
        return [self._entry(number) | {"user": {"login": "you"}, "body": body}] if body else []

    def _entry(self, number: str) -> dict[str, Json]:
        return {"id": int(number), "created_at": self._opened_at[number]}
