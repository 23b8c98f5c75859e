"""The steps of `action.yml`. They share one new folder, so nothing of an earlier job shows up."""

import json
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from benchwarden.definitions.catalog import Dropped, list_tests, select_tests
from benchwarden.definitions.project import Project, load_project
from benchwarden.errors import BenchwardenError, PlatformError, UserError
from benchwarden.execution.git import find_commit
from benchwarden.github import publisher, rollup
from benchwarden.github.action import artifact, history
from benchwarden.github.action.artifact import Delivery, Job
from benchwarden.github.action.gather import gather
from benchwarden.github.action.request import (
    NO_BASE,
    Inputs,
    Request,
    job_name,
    make_request,
    may_ask_for_tests,
    run_id,
    seeds_from,
)
from benchwarden.github.checks import allows_merging
from benchwarden.github.client import Client
from benchwarden.github.context import Context, set_outputs
from benchwarden.github.order import Operation
from benchwarden.github.outcome import Outcome
from benchwarden.github.placement import placed_elsewhere
from benchwarden.result.state import State, gravest

_INPUTS_FILE = "inputs.json"


class Steps:
    def __init__(self, folder: Path):
        self.inputs = Inputs.model_validate_json((folder / _INPUTS_FILE).read_bytes())
        self.context = Context.from_environment()
        if self.inputs.order:
            self.context = replace(self.context, commit=self.inputs.order.head)
        self.folder = folder
        self.results = folder / "results"
        self.artifacts = folder / "artifacts"
        self.settings = folder / "default-branch" / "benchwarden.yml"
        self._request_file = folder / "request.json"

    @classmethod
    def begin(cls) -> "Steps":
        inputs = Inputs.from_environment()
        folder = Path(tempfile.mkdtemp(prefix="benchwarden-", dir=os.environ.get("RUNNER_TEMP")))
        (folder / _INPUTS_FILE).write_text(inputs.model_dump_json(), encoding="utf-8")
        return cls(folder)

    @property
    def request(self) -> Request:
        return Request.model_validate_json(self._request_file.read_bytes())

    @property
    def run_id(self) -> str:
        return run_id(self.request, self.inputs, self.context)

    @property
    def base(self) -> str | None:
        """What the tests are compared with. A bisection has its good commit instead."""
        return self.request.base if self.operation == "run" else None

    @property
    def seeds_from(self) -> str | None:
        return seeds_from(self.inputs, self.context)

    @property
    def operation(self) -> Operation:
        return self.inputs.order.operation if self.inputs.order else "run"

    @property
    def untrusted(self) -> bool:
        return not self.inputs.order.trusted if self.inputs.order else self.context.from_fork

    def plan(self) -> None:
        """Work out what to run. All reading from GitHub is done here, where the token is."""
        client, mode = self.context.client(), self.inputs.mode
        request = self._make_request(client)
        cancels = self.operation == "cancel"
        runs = mode in ("run", "all") and not cancels and bool(request.wants_run or request.problem)
        if runs and request.wants_run:
            try:
                request.base = self._fetch_base(client)
            except BenchwardenError as error:
                request.problem = str(error)
        self._request_file.write_text(request.model_dump_json(), encoding="utf-8")
        if runs:
            job = Job(
                name=job_name(request, self.inputs),
                attempt=self.context.attempt,
                platform=request.platform,
                patterns=request.patterns,
                base=self.base,
            )
            job.save(self.folder)
        matrix = [{"platform": name, "runs-on": on} for name, on in request.platforms.items()]
        set_outputs(
            {
                "folder": self.folder,
                "run": json.dumps(runs),
                "publish": json.dumps(mode in ("publish", "all")),
                "cancel": json.dumps(cancels),
                "wanted": json.dumps(request.wants_run),
                "platforms": json.dumps(matrix),
            }
        )
        if request.wants_run and mode in ("plan", "all"):
            publisher.announce(request.patterns, self.context, client)

    def _make_request(self, client: Client) -> Request:
        if self.context.event.is_rewording:
            return Request(unrelated=True)
        if not may_ask_for_tests(self.inputs, self.context):
            return Request()
        self.settings.parent.mkdir()
        self.settings.write_bytes(client.settings())
        try:
            return make_request(self.inputs, self.context, load_project(self.settings.parent))
        except UserError as error:
            file = error.file and "benchwarden.yml of the default branch"
            return Request(problem=str(UserError(error.problem, file, error.line)))

    def _fetch_base(self, client: Client) -> str | None:
        base, head, pull = self.inputs.base, self.context.commit, self.context.event.pull_request
        _require_checkout(head)
        history.fetch_history(Path.cwd())
        # A push that makes a branch has zeros for the commit before it.
        if base.lower() == NO_BASE or set(base) == {"0"} or not (base or pull):
            return None
        if self.operation == "bisect":
            history.fetch_range(Path.cwd(), base, head)
        elif pull and not base:
            base = client.base_for(head, pull.base.ref)
        commit = history.fetch_base(Path.cwd(), base)
        return None if commit == head else commit

    @contextmanager
    def running(
        self, find_dropped: Callable[[Project, list[str]], list[Dropped]]
    ) -> Iterator[list[str]]:
        """Yields the tests to run. Notes them, and any error that stops them, for the roll-up."""
        request, job, root = self.request, Job.load(self.folder), Path.cwd()
        try:
            if request.problem:
                # To the App, a user's mistake is one in the commit under test, and this is not.
                raise (PlatformError if self.inputs.order else UserError)(request.problem)
            project = load_project(root, self.settings)
            dropped = find_dropped(project, request.patterns)
            gone = {each.name for each in dropped}
            here = {each.name for each in dropped if each.platform == job.platform}
            job.available = sorted({*list_tests(project), *gone})
            picked = select_tests(project, request.patterns, dropped)
            elsewhere = gone - picked.keys()
            # The App has placed the tests of its orders.
            if not self.inputs.order:
                elsewhere.update(placed_elsewhere(project, picked, job.platform))
            job.elsewhere = sorted(elsewhere - here)
            job.tests = sorted(picked.keys() - elsewhere | here)
            job.save(self.folder)
            yield job.tests
        except (BenchwardenError, OSError) as error:
            said = PlatformError.from_os(error) if isinstance(error, OSError) else error
            job.problem = str(said).replace(f"{root}{os.sep}", "")
            job.exit_code = said.exit_code
            job.save(self.folder)
            raise

    def collect(self) -> None:
        """An upload is named after its file, and names must differ within a workflow run."""
        job = Job.load(self.folder)
        name = f"{job.name}-{job.attempt}"
        outputs: dict[str, object] = {"archive": f"benchwarden-results-{name}"}
        if (page := self.results / "index.html").is_file():
            copy = self.folder / f"{artifact.PAGE_PREFIX}{name}.html"
            outputs["page"] = shutil.copyfile(page, copy)
        if self.inputs.order:
            outputs["extract"] = artifact.EXTRACT_PREFIX + name
        set_outputs(outputs)

    def pack(self, report_url: str) -> None:
        job = Job.load(self.folder)
        job.report_url = report_url or None
        artifact.pack(job, self.results, self.artifacts)
        delivery = Delivery(job, artifact.results_in(self.results))
        if self.inputs.order:
            artifact.extract(delivery, self.results, self.folder / "extract")
        outcome = gather(self.request, [delivery], self.context)
        set_outputs({"state": _state(outcome), "results": self.results})

    def publish(self) -> bool:
        """Whether the job may pass: not if the roll-up would block a merge and is not there to."""
        request, client = self.request, self.context.client()
        if request.unrelated:
            print("This event asks for no tests, so the commit's checks stay as they are.")
            return True
        try:
            deliveries = artifact.unpack(self.artifacts)
        except UserError as error:
            deliveries, request = [], Request(problem=str(error))
        outcome = gather(request, deliveries, self.context)
        url = next((report.url for report in outcome.own_reports if report.url), "")
        results = self.artifacts if deliveries else ""
        set_outputs({"state": _state(outcome), "results": results, "report-url": url})
        receipt = publisher.publish(outcome, self.context, client)
        allowed = allows_merging(rollup.roll_up(receipt.outcome).conclusion)
        return allowed or "checks" not in receipt.forbidden


def _state(outcome: Outcome) -> str:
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
