"""The steps of `action.yml`. They share one new folder, so nothing of an earlier job shows up."""

import json
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Self

from benchwarden.definitions.catalog import Dropped, list_tests, select_tests
from benchwarden.definitions.project import Project, load_project
from benchwarden.errors import BenchwardenError, PlatformError, UserError
from benchwarden.execution.git import find_commit, ls_files
from benchwarden.github import publisher, rollup
from benchwarden.github.action import artifact, history, other_run, requirements
from benchwarden.github.action.artifact import JobRecord, JobResults, StopCause
from benchwarden.github.action.gather import gather
from benchwarden.github.action.plan import NO_BASE, JobPlan
from benchwarden.github.checks import allows_merging
from benchwarden.github.client import Client, parse_settings
from benchwarden.github.context import WorkflowContext, picked_by, set_outputs
from benchwarden.github.outcome import CommitOutcome
from benchwarden.github.placement import placed_elsewhere
from benchwarden.github.templates import PUBLISH_FILE, WORKFLOW_FILE
from benchwarden.github.transport import Refused
from benchwarden.result.state import State, gravest

_DAYS_BETWEEN_LEGS = 3
_SETTINGS_FILE = "default-branch/benchwarden.yml"
_PUBLISHER = Path(PUBLISH_FILE).name
_NO_PUBLISHER = (
    f"No results can be posted until {_PUBLISHER} is on the default branch. "
    "Merge it from a commit that has had no label."
)


class ActionSteps:
    def __init__(self, folder: Path):
        self.plan = JobPlan.load(folder)
        self.context = self.plan.context(WorkflowContext.from_environment())
        self.folder = folder
        self.results = folder / "results"
        self.artifacts = folder / "artifacts"
        self.settings = folder / _SETTINGS_FILE

    @classmethod
    def begin(cls) -> Self:
        """Plan the job. All reading from GitHub is done in this step, which has the token."""
        context = WorkflowContext.from_environment()
        plan, client = JobPlan.from_inputs(context), context.client()
        folder = Path(tempfile.mkdtemp(prefix="benchwarden-", dir=os.environ.get("RUNNER_TEMP")))
        if warning := requirements.glibc_warning():
            print(f"::warning::{warning}")
        if plan.mode == "publish-run":
            found = other_run.follow(plan, context, client)
            (found or plan).save(folder)
            publishes = json.dumps(bool(found))
            set_outputs({"folder": folder, "publish": publishes, "run-id": plan.workflow_run})
            return cls(folder)
        _pick_tests(plan, context, client, folder / _SETTINGS_FILE)
        cancels = plan.operation == "cancel"
        runs = plan.mode in ("run", "all") and not cancels and bool(plan.wants_run or plan.problem)
        if runs and plan.wants_run:
            try:
                requirements.require_git(Path.cwd())
                plan.base = _fetch_base(plan, context, client)
            except BenchwardenError as error:
                plan.problem = str(error)
        plan.save(folder)
        if runs:
            job = JobRecord(
                name=plan.job_name,
                attempt=context.attempt,
                platform=plan.platform,
                patterns=plan.patterns,
                base=plan.compared_with,
            )
            job.save(folder)
        matrix = [{"platform": name, "runs-on": on} for name, on in plan.platforms.items()]
        set_outputs(
            {
                "folder": folder,
                "run": json.dumps(runs),
                "publish": json.dumps(plan.mode in ("publish", "all")),
                "cancel": json.dumps(cancels),
                "wanted": json.dumps(plan.wants_run),
                "platforms": json.dumps(matrix),
            }
        )
        if plan.mode == "plan":
            plan.save(folder / "plan")
        _announce(plan, context, client)
        return cls(folder)

    @contextmanager
    def run(
        self, find_dropped: Callable[[Project, list[str]], list[Dropped]]
    ) -> Iterator[list[str]]:
        """Yield the tests to run. Record them, and any error that stops them, for the roll-up."""
        plan, job, root = self.plan, JobRecord.load(self.folder), Path.cwd()
        try:
            if plan.problem:
                raise UserError(plan.problem)
            if plan.untrusted:
                _refuse_linked_settings(root)
            project = load_project(root, self.settings)
            dropped = find_dropped(project, plan.patterns)
            gone = {each.name for each in dropped}
            here = {each.name for each in dropped if each.platform == job.platform}
            job.available = sorted({*list_tests(project), *gone})
            picked = select_tests(project, plan.patterns, dropped)
            elsewhere = gone - picked.keys()
            # The App has already chosen each test's platform.
            if not plan.is_from_app:
                elsewhere.update(placed_elsewhere(project, picked, job.platform))
            job.elsewhere = sorted(elsewhere - here)
            job.tests = sorted(picked.keys() - elsewhere | here)
            job.save(self.folder)
            yield job.tests
        except (BenchwardenError, OSError) as error:
            problem = PlatformError.from_os(error) if isinstance(error, OSError) else error
            job.problem = str(problem).replace(f"{root}{os.sep}", "")
            cause = StopCause.of_exit_code(problem.exit_code)
            job.cause = StopCause.WORKFLOW if plan.problem else cause
            job.save(self.folder)
            raise

    def collect(self) -> None:
        """An upload is named after its file, and names must differ within a workflow run."""
        job = JobRecord.load(self.folder)
        name = f"{job.name}-{job.attempt}"
        outputs: dict[str, object] = {"archive": f"benchwarden-results-{name}"}
        outputs["days"] = self._retention_days()
        if (page := self.results / "index.html").is_file():
            copy = self.folder / f"{artifact.PAGE_PREFIX}{name}.html"
            outputs["page"] = shutil.copyfile(page, copy)
        if self.plan.is_from_app:
            outputs["extract"] = artifact.EXTRACT_PREFIX + name
        set_outputs(outputs)

    def _retention_days(self) -> int:
        """The App's next leg uploads everything again, so only its last is worth keeping."""
        days = self.plan.retention_days
        # A result that cannot be read is reported by the step that packs it.
        with suppress(UserError):
            results = artifact.results_in(self.results) if self.plan.is_from_app else []
            if any(result.state.is_unfinished for result in results):
                return min(days, _DAYS_BETWEEN_LEGS)
        return days

    def pack(self, report_url: str) -> None:
        job = JobRecord.load(self.folder)
        job.report_url = report_url or None
        artifact.pack(job, self.results, self.artifacts)
        delivery = JobResults(job, artifact.results_in(self.results))
        if self.plan.is_from_app:
            artifact.extract(delivery, self.results, self.folder / "extract")
        outcome = gather(self.plan, [delivery], self.context)
        set_outputs({"state": _state(outcome), "results": self.results})

    def publish(self) -> bool:
        """Post the results. Return False if a roll-up that blocks a merge could not be posted."""
        plan, client = self.plan, self.context.client()
        if plan.mode == "publish-run":
            plan = other_run.with_uploaded_plan(plan, self.folder / "plan")
        context = plan.context(self.context)
        if plan.unrelated:
            print("This event asks for no tests, so the commit keeps its verdict.")
            if plan.mode == "publish-run":
                other_run.end_without_tests(context, client)
            return True
        try:
            deliveries = artifact.unpack(self.artifacts)
        except UserError as error:
            deliveries, plan.problem = [], str(error)
        outcome = gather(plan, deliveries, context)
        url = next((report.url for report in outcome.own_reports if report.url), "")
        results = self.artifacts if deliveries else ""
        set_outputs({"state": _state(outcome), "results": results, "report-url": url})
        if outcome.nothing_asked and _has_been_labelled(context, client):
            publisher.await_label(context, client)
            return True
        status = publisher.publish(outcome, context, client)
        allowed = allows_merging(rollup.roll_up(status.outcome).conclusion)
        return allowed or not status.is_unposted


def _announce(plan: JobPlan, context: WorkflowContext, client: Client) -> None:
    if context.is_read_only or plan.unrelated:
        return
    if plan.wants_run and plan.mode in ("plan", "all"):
        outcome = plan.announcement(context)
        if plan.mode == "plan" and _lacks_publisher(plan.commit, client):
            outcome = replace(outcome, problems=(_NO_PUBLISHER,))
        publisher.announce(outcome, context, client)
    elif plan.mode == "plan":
        # The second workflow does not run before it is on the default branch.
        outcome = gather(plan, [], context)
        if outcome.nothing_asked and _has_been_labelled(context, client):
            publisher.await_label(context, client)
        else:
            publisher.announce(outcome, context, client)


def _lacks_publisher(commit: str, client: Client) -> bool:
    """Whether the workflow names a second one, as `init` writes it, that GitHub cannot start."""
    if client.file(PUBLISH_FILE) is not None:
        return False
    return _PUBLISHER.encode() in (client.file(WORKFLOW_FILE, commit) or b"")


def _has_been_labelled(context: WorkflowContext, client: Client) -> bool:
    """Whether a label asks for tests by now. The event has only the labels of its own moment."""
    if not context.pull_request or context.is_read_only:
        return False
    # A workflow of the user's own may not read pull requests. Bad settings fail the label's run.
    with suppress(Refused, UserError):
        labels = client.pull_request(context.pull_request).labels
        return bool(labels and picked_by(labels, parse_settings(client.settings()).labels))
    return False


def _pick_tests(plan: JobPlan, context: WorkflowContext, client: Client, settings: Path) -> None:
    if context.event.is_rewording:
        plan.unrelated = True
    elif plan.may_ask_for_tests(context):
        settings.parent.mkdir()
        settings.write_bytes(client.settings())
        try:
            plan.pick_tests(context, load_project(settings.parent).trusted)
        except UserError as error:
            file = error.file and "benchwarden.yml of the default branch"
            plan.problem = str(UserError(error.problem, file, error.line))


def _fetch_base(plan: JobPlan, context: WorkflowContext, client: Client) -> str | None:
    base, head, pull = plan.base_revision, plan.commit, context.event.pull_request
    _require_checkout(head)
    history.fetch_history(Path.cwd())
    # A push that makes a branch has zeros for the commit before it.
    if base.lower() == NO_BASE or set(base) == {"0"} or not (base or pull):
        return None
    if plan.operation == "bisect":
        history.fetch_range(Path.cwd(), base, head)
    elif pull and not base:
        base = client.base_for(head, pull.base)
    commit = history.fetch_base(Path.cwd(), base)
    return None if commit == head else commit


def _state(outcome: CommitOutcome) -> str:
    states = [report.result.state for report in outcome.own_reports]
    states += [State.ERROR] if outcome.all_problems else []
    return gravest(states) if states else ""


def _require_checkout(commit: str) -> None:
    if (found := find_commit(Path(), "HEAD")) != commit:
        held = f"commit {found[:7]}" if found else "no git checkout"
        raise UserError(
            f"the workspace holds {held}, but commit {commit[:7]} is to be tested. Before this "
            "action, use actions/checkout with `ref: ${{ github.event.pull_request.head.sha }}`."
        )


def _refuse_linked_settings(root: Path) -> None:
    """These are read before any sandbox, and the message about a mistake would quote the file."""
    for file in ls_files(root, ":(icase)*.yml*", ":(icase)*.yaml"):
        if not Path(os.path.realpath(file)).is_relative_to(root.resolve()):
            raise UserError("an untrusted commit's link may not leave the repository.", file)
