"""What a workflow's event and the action's inputs ask for. Every job works this out alike."""

import hashlib
import os
import re
import shlex
from typing import Literal

from pydantic import BaseModel

from benchwarden.definitions.project import Project
from benchwarden.errors import UserError
from benchwarden.github.context import Context, picked_by
from benchwarden.github.order import HOSTED_RUNNER, Order
from benchwarden.result.next_steps import FULL_LABEL
from benchwarden.words import listing, suggestion

Mode = Literal["plan", "run", "publish", "all"]
_MODES: dict[str, Mode] = {"plan": "plan", "run": "run", "publish": "publish", "all": "all"}
NO_BASE = "none"
_EVENTS_WITHOUT_TESTS = ("merge_group",)

_NO_FORKS = (
    "mode 'all' would run a fork's code in a job that holds a token. Use one job with mode "
    "'run' and another with mode 'publish', as `benchwarden init` writes them."
)
_NOT_APPROVED = (
    "A label approves one commit of a fork, and this one has not been approved. "
    "Read the changes, then remove the label and add it again."
)


class Inputs(BaseModel):
    mode: Mode
    tests: list[str]
    platforms: list[str]
    debug: bool
    max_wait: str
    state: str
    base: str = ""
    full: bool = False
    order: Order | None = None
    """The App's, which takes the place of the event and of all inputs but `state`."""

    @classmethod
    def from_environment(cls) -> "Inputs":
        def given(name: str) -> str:
            return os.environ.get(f"BENCHWARDEN_INPUT_{name}", "").strip()

        def is_on(name: str) -> bool:
            if (value := given(name.upper()).lower() or "false") not in ("true", "false"):
                raise UserError(f"the action's input {name} is '{value}'. Write true or false.")
            return value == "true"

        if given("JOB"):
            return cls._from_order(Order.parse(given("JOB")), given("STATE"))
        mode = given("MODE")
        if mode not in _MODES:
            raise UserError(f"the action has no mode '{mode}'. {suggestion(mode, _MODES)}")
        return cls(
            mode=_MODES[mode],
            tests=_names(given("TESTS")),
            platforms=[name.strip() for name in given("PLATFORM").split(",") if name.strip()],
            debug=is_on("debug"),
            full=is_on("full"),
            max_wait=given("MAX_WAIT"),
            state=given("STATE"),
            base=given("BASE"),
        )

    @classmethod
    def _from_order(cls, order: Order, state: str) -> "Inputs":
        return cls(
            mode="run",
            tests=order.tests,
            platforms=[order.platform] if order.platform else [],
            debug=False,
            max_wait=f"{order.max_wait:.0f}s" if order.max_wait else "",
            state=state,
            base=order.base or NO_BASE,
            order=order,
        )


class Request(BaseModel):
    patterns: list[str] = []
    platforms: dict[str, list[str]] = {"": [HOSTED_RUNNER]}
    """The runner labels of each platform. The name is empty if none is declared."""
    unrelated: bool = False
    """The event concerns no test, as a new title does: another workflow run has the tests."""
    problem: str | None = None
    """Why nothing can run."""
    full: bool = False
    base: str | None = None
    """The commit to compare with. Only a job that runs tests works it out."""

    @property
    def wants_run(self) -> bool:
        return bool(self.patterns) and not self.unrelated and not self.problem

    @property
    def platform(self) -> str:
        """Of a job that runs tests, which has just one."""
        return next(iter(self.platforms))


def may_ask_for_tests(inputs: Inputs, context: Context) -> bool:
    """If not, the settings need not be read, and a mistake in them blocks nobody."""
    if pull := context.event.pull_request:
        return bool(inputs.tests or pull.labels)
    return bool(inputs.tests) or context.event_name not in _EVENTS_WITHOUT_TESTS


def make_request(inputs: Inputs, context: Context, settings: Project) -> Request:
    """`settings` are the default branch's."""
    pull, event = context.event.pull_request, context.event
    by_label = pull is not None and not inputs.tests
    picked = picked_by(pull.labels if pull else [], settings.labels)
    labelled = [pattern for patterns in picked.values() for pattern in patterns]
    patterns = sorted(set(labelled if by_label else inputs.tests or ["*"]))
    if not patterns:
        return Request()
    # Only adding the label counts, so that later commits can stop early and reuse samples.
    label = event.label.name.casefold() if event.label and event.action == "labeled" else None
    full = inputs.full or label == FULL_LABEL
    is_known = label == FULL_LABEL or not event.label or picked_by([event.label], settings.labels)
    if by_label and not is_known:
        return Request(patterns=patterns, unrelated=True)
    if context.from_fork and inputs.mode == "all":
        raise UserError(_NO_FORKS)
    if context.from_fork and by_label and event.action != "labeled":
        raise UserError(_NOT_APPROVED)
    return Request(patterns=patterns, platforms=_platforms(inputs, settings), full=full)


def job_name(request: Request, inputs: Inputs) -> str:
    """Tells apart the jobs of one workflow run, in letters that an id or a file's name may have."""
    platform = re.sub(r"[^A-Za-z0-9_-]+", "-", request.platform)[:20].strip("-")
    digest = _digest(request.platform, request.patterns, inputs.debug)
    return f"{platform}-{digest}" if platform else digest


def run_id(request: Request, inputs: Inputs, context: Context) -> str:
    """The same for every attempt, so that a re-run resumes and cannot draw again until green.

    For a pull request it is the same for every workflow run too: labelling again is no new draw.
    """
    if inputs.order:
        return inputs.order.id
    occasion = f"pr{context.pull_request}" if context.pull_request else f"run{context.workflow_run}"
    repository = _digest(context.repository)
    commits = context.commit[:12] + (f"-{request.base[:12]}" if request.base else "")
    return f"{occasion}-{commits}-{job_name(request, inputs)}-{repository}{'-full' * request.full}"


def seeds_from(inputs: Inputs, context: Context) -> str | None:
    """A pull request's commit gets the same seeds whichever labels, base or number it has."""
    return context.commit if context.pull_request and not inputs.order else None


def _platforms(inputs: Inputs, settings: Project) -> dict[str, list[str]]:
    declared = {name: list(platform.runs_on) for name, platform in settings.platforms.items()}
    for name in inputs.platforms:
        if name not in declared:
            raise UserError(
                f"the default branch's benchwarden.yml has no platform '{name}'. "
                + suggestion(name, declared)
            )
    with_runners = [name for name, runs_on in declared.items() if runs_on]
    names = inputs.platforms or ([] if inputs.order else with_runners)
    if len(names) > 1 and inputs.mode in ("run", "all"):
        raise UserError(
            f"a job runs on one platform, not on {listing(names)}. "
            "Name one in the action's input platform."
        )
    anywhere = Request().platforms
    return {name: declared[name] or anywhere[""] for name in names} or anywhere


def _names(text: str) -> list[str]:
    """Names between spaces, commas or line breaks; a name with spaces is quoted."""
    try:
        return shlex.split(text.replace(",", " "))
    except ValueError:
        raise UserError(
            f"a quote is not closed in the action's input {text!r}. Close it."
        ) from None


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:8]
