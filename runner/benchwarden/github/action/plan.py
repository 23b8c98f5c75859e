"""What a job of the action is to do, from its inputs, the event and the settings."""

import hashlib
import os
import re
import shlex
from dataclasses import replace
from pathlib import Path
from typing import Literal, Self, cast, get_args

from pydantic import BaseModel, ValidationError

from benchwarden.definitions.project import Settings
from benchwarden.errors import UserError
from benchwarden.github.context import WorkflowContext, picked_by
from benchwarden.github.job_request import HOSTED_RUNNER, JobRequest, Operation
from benchwarden.github.outcome import CommitOutcome
from benchwarden.github.payloads import Event
from benchwarden.github.placement import with_runners
from benchwarden.result.next_steps import FULL_LABEL
from benchwarden.words import listing, suggestion

Mode = Literal["plan", "run", "publish", "publish-run", "all"]
NO_BASE = "none"
_FILE = "plan.json"
_EVENTS_WITHOUT_TESTS = ("merge_group",)

_NO_FORKS = (
    "mode 'all' would run a fork's code in a job that holds a token. Use the two "
    "workflows that `benchwarden init` writes."
)
APPROVAL_REQUEST = (
    "A label approves one commit of a fork, and this one has not been approved. Someone with "
    "write permission must read the changes, then remove the label and add it again."
)


class JobPlan(BaseModel):
    """The first step makes the plan, and the others read it. Every job of a run plans alike."""

    mode: Mode
    operation: Operation = "run"
    commit: str
    event: Event
    workflow_run: int
    """The run that the tests belong to. In the mode `publish-run`, it is not this job's."""
    patterns: list[str]
    platforms: dict[str, list[str]]
    """The runner labels of each platform. The name is empty if no platform is declared."""
    base_revision: str
    """The base as the input names it."""
    base: str | None = None
    """The commit to compare with, or a bisection's good one. Only a job that runs tests has it."""
    untrusted: bool
    state: str
    max_wait: str = ""
    debug: bool = False
    full: bool = False
    retention_days: int
    low_priority: bool = False
    app_run_id: str | None = None
    """The run's id, if the App asked for this job."""
    unrelated: bool = False
    """The event concerns no test, as a new title does. Another workflow run has the tests."""
    problem: str | None = None
    """Why nothing can run."""
    unapproved: bool = False
    """The event is not the label that a fork's commit needs."""

    @classmethod
    def from_inputs(cls, context: WorkflowContext) -> Self:
        if job := _input("job"):
            return cls._from_app(JobRequest.parse(job), context)
        if (mode := _input("mode")) not in get_args(Mode):
            raise UserError(f"the action has no mode '{mode}'. {suggestion(mode, get_args(Mode))}")
        return cls(
            mode=cast(Mode, mode),
            commit=context.commit,
            event=context.event,
            workflow_run=context.workflow_run,
            patterns=_names(_input("tests")),
            platforms=_on_hosted_runners(_input("platform").split(",")),
            base_revision=_input("base"),
            untrusted=context.from_fork,
            state=_input("state"),
            max_wait=_input("max_wait"),
            debug=_is_on("debug"),
            full=_is_on("full"),
            retention_days=_retention_days(),
        )

    @classmethod
    def _from_app(cls, request: JobRequest, context: WorkflowContext) -> Self:
        """The App's request takes the place of the inputs that choose and run the tests."""
        return cls(
            mode="run",
            operation=request.operation,
            commit=request.head,
            event=context.event,
            workflow_run=context.workflow_run,
            patterns=request.tests,
            platforms=_on_hosted_runners([request.platform]),
            base_revision=request.base or NO_BASE,
            untrusted=not request.trusted,
            state=_input("state"),
            max_wait=f"{request.max_wait:.0f}s" if request.max_wait else "",
            low_priority=request.low_priority,
            retention_days=_retention_days(),
            app_run_id=request.id,
        )

    def save(self, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        (folder / _FILE).write_text(self.model_dump_json(), encoding="utf-8")

    @classmethod
    def load(cls, folder: Path) -> Self:
        try:
            return cls.model_validate_json((folder / _FILE).read_bytes())
        except ValidationError:
            raise UserError("not written by this version of benchwarden.", _FILE) from None

    def context(self, job: WorkflowContext) -> WorkflowContext:
        """The job's context, for the commit and the run that this plan is about."""
        pull = self.event.pull_request
        about = replace(job, commit=self.commit, event=self.event, workflow_run=self.workflow_run)
        return replace(about, pull_request=pull.number if pull else None)

    @property
    def request(self) -> str | None:
        """Runs of a pull request's commit share their seeds, so equal ones give one verdict."""
        if not ((pull := self.event.pull_request) and self.wants_run):
            return None
        tests = self.patterns, list(self.platforms), self.debug, self.full
        return _digest(pull.number, pull.base, self.base_revision, *tests)

    def announcement(self, job: WorkflowContext) -> CommitOutcome:
        url, awaited = self.context(job).run_url, tuple(self.patterns)
        return CommitOutcome(self.commit, awaited=awaited, run_url=url, request=self.request)

    @property
    def is_from_app(self) -> bool:
        return self.app_run_id is not None

    @property
    def wants_run(self) -> bool:
        return bool(self.patterns) and not self.unrelated and not self.problem

    @property
    def platform(self) -> str:
        """The platform of a job that runs tests, which has just one."""
        return next(iter(self.platforms))

    @property
    def compared_with(self) -> str | None:
        return self.base if self.operation == "run" else None

    @property
    def job_name(self) -> str:
        """Tells the jobs of one workflow run apart, and is safe in an id or a file name."""
        platform = re.sub(r"[^A-Za-z0-9_-]+", "-", self.platform)[:20].strip("-")
        digest = _digest(self.platform, self.patterns, self.debug)
        return f"{platform}-{digest}" if platform else digest

    def run_id(self, context: WorkflowContext) -> str:
        """The id is the same for every attempt, so a re-run resumes and cannot retry until green.

        For a pull request it is also the same for every workflow run, as after labelling again.
        """
        if self.app_run_id is not None:
            return self.app_run_id
        event = (
            f"pr{context.pull_request}" if context.pull_request else f"run{context.workflow_run}"
        )
        commits = self.commit[:12] + (f"-{self.base[:12]}" if self.base else "")
        name = f"{event}-{commits}-{self.job_name}-{_digest(context.repository)}"
        return f"{name}-full" if self.full else name

    def may_ask_for_tests(self, context: WorkflowContext) -> bool:
        """If not, the settings need not be read, and a mistake in them blocks nobody."""
        if pull := context.event.pull_request:
            return bool(self.patterns or pull.labels)
        return bool(self.patterns) or context.event_name not in _EVENTS_WITHOUT_TESTS

    def pick_tests(self, context: WorkflowContext, settings: Settings) -> None:
        """Choose the tests and their runners by the labels and the default branch's settings."""
        pull, event = context.event.pull_request, context.event
        by_label = pull is not None and not self.patterns
        picked = picked_by(pull.labels if pull else [], settings.labels)
        labelled = [pattern for patterns in picked.values() for pattern in patterns]
        self.patterns = sorted(set(labelled if by_label else self.patterns or ["*"]))
        if not self.patterns:
            return
        # Only adding the label counts, so that later commits can stop early and reuse samples.
        label = event.label.name.casefold() if event.label and event.action == "labeled" else None
        if label == FULL_LABEL:
            self.full = True
        elif by_label and event.label and not picked_by([event.label], settings.labels):
            self.unrelated = True
            return
        if context.from_fork and self.mode == "all":
            raise UserError(_NO_FORKS)
        if context.from_fork and by_label and event.action != "labeled":
            self.unapproved = True
            raise UserError(APPROVAL_REQUEST)
        self.platforms = self._runners(settings) or self.platforms

    def _runners(self, settings: Settings) -> dict[str, list[str]]:
        declared = settings.platforms
        names = [name for name in self.platforms if name]
        for name in names:
            if name not in declared:
                raise UserError(
                    f"the default branch's benchwarden.yml has no platform '{name}'. "
                    + suggestion(name, declared)
                )
        if not names and not self.is_from_app:
            names = with_runners(declared)
        if len(names) > 1 and self.mode in ("run", "all"):
            raise UserError(
                f"a job runs on one platform, not on {listing(names)}. "
                "Name one in the action's input platform."
            )
        return {name: list(declared[name].runs_on) or [HOSTED_RUNNER] for name in names}


def _input(name: str) -> str:
    return os.environ.get(f"BENCHWARDEN_INPUT_{name.upper()}", "").strip()


def _is_on(name: str) -> bool:
    if (value := _input(name).lower() or "false") not in ("true", "false"):
        raise UserError(f"the action's input {name} is '{value}'. Write true or false.")
    return value == "true"


def _retention_days() -> int:
    text = _input("retention_days") or "30"
    if not (text.isdecimal() and int(text) > 0):
        raise UserError(f"the action's input retention-days is '{text}'. Write a number of days.")
    return int(text)


def _on_hosted_runners(platforms: list[str]) -> dict[str, list[str]]:
    """The platforms as they are planned until the settings give their runners."""
    names = [name.strip() for name in platforms if name.strip()]
    return {name: [HOSTED_RUNNER] for name in names or [""]}


def _names(text: str) -> list[str]:
    """Split at spaces, commas and line breaks. A name with spaces is quoted."""
    try:
        return shlex.split(text.replace(",", " "))
    except ValueError:
        raise UserError(
            f"a quote is not closed in the action's input {text!r}. Close it."
        ) from None


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:8]
