"""Each kind of webhook, and the tasks that it queues.

A webhook may come late, twice or never. So most only say what changed, and the task asks GitHub
for the current state.
"""

from pydantic import AliasPath, BaseModel, Field
from sqlalchemy import select

from benchwarden.github.checks import ACCEPT
from benchwarden.github.payloads import Label, Login
from benchwarden_app.context import Work
from benchwarden_app.events.commands import is_command
from benchwarden_app.github.payloads import Comment, PullInfo, RepositoryInfo, WorkflowRun
from benchwarden_app.store.queues import WebhookDelivery
from benchwarden_app.store.repositories import Approval
from benchwarden_app.store.runs import StoredRun

_PULL_ACTIONS = ("opened", "reopened", "closed", "edited", "synchronize", "labeled", "unlabeled")


class WebhookEvent(BaseModel):
    action: str = ""
    repository: RepositoryInfo
    installation: int | None = Field(None, validation_alias=AliasPath("installation", "id"))
    sender: Login = ""

    def route(self, work: Work, delivery: WebhookDelivery) -> None:
        raise NotImplementedError


class PullRequestEvent(WebhookEvent):
    pull_request: PullInfo
    label: Label | None = None

    def route(self, work: Work, delivery: WebhookDelivery) -> None:
        pull = self.pull_request
        if self.action == "labeled" and self.label and pull.head_repository != work.repository.id:
            approval = Approval(
                repository_id=work.repository.id,
                pull_request=pull.number,
                head=pull.head,
                label=self.label.name.casefold(),
                login=self.sender,
            )
            work.session.merge(approval)
        if self.action in _PULL_ACTIONS:
            work.add_task("pull", number=pull.number)


class CommentEvent(WebhookEvent):
    number: int = Field(validation_alias=AliasPath("issue", "number"))
    on_pull: object = Field(None, validation_alias=AliasPath("issue", "pull_request"))
    comment: Comment

    def route(self, work: Work, delivery: WebhookDelivery) -> None:
        if self.action == "created" and self.on_pull and is_command(self.comment.body):
            work.add_task("pull", number=self.number)


class PushEvent(WebhookEvent):
    ref: str
    after: str
    deleted: bool

    def route(self, work: Work, delivery: WebhookDelivery) -> None:
        if (name := self.ref.removeprefix("refs/heads/")) != self.ref:
            work.add_task("branch", name=name, pushed=None if self.deleted else self.after)


class MergeGroupEvent(WebhookEvent):
    ref: str = Field(validation_alias=AliasPath("merge_group", "head_ref"))

    def route(self, work: Work, delivery: WebhookDelivery) -> None:
        work.add_task("branch", name=self.ref.removeprefix("refs/heads/"), pushed=None)


class CheckSuiteEvent(WebhookEvent):
    head: str = Field(validation_alias=AliasPath("check_suite", "head_sha"))
    app: int = Field(validation_alias=AliasPath("check_suite", "app", "id"))

    def route(self, work: Work, delivery: WebhookDelivery) -> None:
        if self.action == "rerequested" and self.app == work.app.github.app_id:
            work.add_task("re-run", head=self.head, check=None, login=self.sender)


class CheckRunEvent(WebhookEvent):
    head: str = Field(validation_alias=AliasPath("check_run", "head_sha"))
    app: int = Field(validation_alias=AliasPath("check_run", "app", "id"))
    check: str = Field(validation_alias=AliasPath("check_run", "name"))
    button: str = Field("", validation_alias=AliasPath("requested_action", "identifier"))

    def route(self, work: Work, delivery: WebhookDelivery) -> None:
        if self.app != work.app.github.app_id:
            return
        if self.action == "rerequested":
            work.add_task("re-run", head=self.head, check=self.check, login=self.sender)
        if self.action == "requested_action" and self.button == ACCEPT:
            at = delivery.received_at.isoformat()
            work.add_task("accept", head=self.head, check=self.check, login=self.sender, at=at)


class WorkflowRunEvent(WebhookEvent):
    workflow_run: WorkflowRun

    def route(self, work: Work, delivery: WebhookDelivery) -> None:
        words = self.workflow_run.display_title.split()
        own = select(StoredRun.id).where(
            StoredRun.repository_id == work.repository.id, StoredRun.key.in_(words)
        )
        for run in work.session.scalars(own).all():
            work.add_task("follow", run=run)


EVENTS: dict[str, type[WebhookEvent]] = {
    "pull_request": PullRequestEvent,
    "issue_comment": CommentEvent,
    "push": PushEvent,
    "merge_group": MergeGroupEvent,
    "check_suite": CheckSuiteEvent,
    "check_run": CheckRunEvent,
    "workflow_run": WorkflowRunEvent,
}
INSTALLATION_EVENTS = ("installation", "installation_repositories", "repository")
