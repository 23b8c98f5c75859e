"""A run from start to end: each test is driven to its verdict and written to the result folder."""

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from benchwarden.definitions.definition import Definition
from benchwarden.definitions.loading import load_definition
from benchwarden.definitions.project import Platform, Project
from benchwarden.errors import UserError
from benchwarden.execution.local import LocalPool
from benchwarden.execution.posix import interrupts_as_one
from benchwarden.execution.source import Source
from benchwarden.pipeline.describing import queued_result
from benchwarden.pipeline.driver import Driver
from benchwarden.pipeline.ledger import Ledger
from benchwarden.pipeline.plain import DEBUG_SIZE, PlainPlanner
from benchwarden.pipeline.progress import Progress
from benchwarden.pipeline.result_folder import ResultFolder
from benchwarden.pipeline.run_folder import claim, default_state, run_id
from benchwarden.pipeline.seeds import seed_range
from benchwarden.pipeline.settings import RunContext, RunSettings
from benchwarden.pipeline.workspace import Workspace, expand
from benchwarden.result.model import Result, RunInfo
from benchwarden.result.state import State


def run_tests(
    project: Project, folders: dict[str, Path], settings: RunSettings, progress: Progress
) -> list[Result]:
    """A mistake in any definition is raised before anything runs."""
    tests = [load_definition(project, name, folders[name]) for name in sorted(folders)]
    with _open_run(project, tests, settings) as run, interrupts_as_one():
        out = ResultFolder(settings.out, [queued_result(test, project, run) for test in tests])
        try:
            for position, test in enumerate(tests):
                result = _run_test(test, run, seed_range(position, len(tests)), out, progress)
                progress.finished(result)
                if result.state is State.CANCELLED:
                    raise KeyboardInterrupt
        except KeyboardInterrupt:
            out.cancel_the_rest()
        return out.close()


def _run_test(
    test: Definition, run: RunContext, seeds: range, out: ResultFolder, progress: Progress
) -> Result:
    began = time.monotonic()
    debug = run.settings.debug
    test = test.with_first_targets(DEBUG_SIZE) if debug else test
    workspace = Workspace(test, run)
    ledger = Ledger(workspace.journal, test)
    executor = LocalPool(workspace.journal, run.settings.jobs)
    verdict = Driver(
        workspace, ledger, PlainPlanner(test, debug), executor, seeds, progress
    ).drive()
    ledger.close(verdict.retry_samples)
    return out.write(workspace, ledger, verdict, time.monotonic() - began)


@contextmanager
def _open_run(
    project: Project, tests: Sequence[Definition], settings: RunSettings
) -> Iterator[RunContext]:
    deadline = time.monotonic() + (math.inf if settings.max_wait is None else settings.max_wait)
    platform = project.platform(settings.platform)
    _refuse_unfit_platform(project, platform, tests, settings)
    of_platform = expand(platform.state, project.root) if platform.state else None
    state = (settings.state or of_platform or default_state()).resolve()
    source = Source(project.root, leave_out=[settings.out, state])
    state = state / "untrusted" if settings.untrusted else state
    name = run_id(settings.id)
    folder = state / "runs" / name
    with claim(folder, _identity(tests, source, settings)) as started:
        info = RunInfo(
            id=name,
            head=source.commit,
            dirty=source.changes is not None,
            platform=settings.platform,
            trusted=not settings.untrusted,
            debug=settings.debug,
            started=started,
        )
        yield RunContext(settings, info, source, platform, state, folder, deadline)


def _identity(tests: Sequence[Definition], source: Source, settings: RunSettings) -> dict[str, Any]:
    """What must stay the same for samples of different legs to belong together."""
    identity: dict[str, Any] = {
        "the commit": source.commit,
        "the edits that are not committed": source.changes,
        "the choice of tests": [test.name for test in tests],
        "--debug": settings.debug,
        "--platform": settings.platform,
    }
    for test in tests:
        identity[f"the settings of {test.name}"] = test.inherited
        identity |= {f"{test.name}/{f}": sha for f, sha in source.checksums(test.folder).items()}
    return identity


def _refuse_unfit_platform(
    project: Project, platform: Platform, tests: Sequence[Definition], settings: RunSettings
) -> None:
    if platform.executor != "local":
        problem = f"this version runs samples only locally, not through {platform.executor}."
        raise project.file.error(problem, "platforms", str(settings.platform), "executor")
    for test in tests:
        for name in test.keys.data.keys() - platform.data.keys() - settings.data.keys():
            raise test.file.error(
                f"where is the data '{name}'? Say `--data {name}=PATH`, or "
                f"`data: {{{name}: PATH}}` in benchwarden.yml or under its platform.",
                *("data", name),
            )
    for name in settings.data.keys() - {name for test in tests for name in test.keys.data}:
        raise UserError(f"--data {name}: none of the chosen tests declares data of this name.")
