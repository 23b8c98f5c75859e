"""`run --dry-run`: what a run would do and cost."""

from collections.abc import Iterator
from itertools import product
from urllib.parse import urlsplit

from benchwarden.definitions.files.scripts import Stage
from benchwarden.execution.worker.tasks import SampleKey
from benchwarden.pipeline.engine.budget import Budget
from benchwarden.pipeline.engine.workspace import Workspace
from benchwarden.pipeline.planners.stages import sized
from benchwarden.pipeline.records.journal_state import Cell, Origin, Planned
from benchwarden.pipeline.runs.planned_run import PlannedRun
from benchwarden.words import counted, figure

_SHOWN_COMMANDS = 6


def describe_run(planned_run: PlannedRun) -> Iterator[str]:
    for test in planned_run.tests:
        workspace = Workspace(sized(test, planned_run.run.settings.debug), planned_run.run)
        yield f"{test.name}:"
        yield from (f"  {line}" for line in _describe(workspace))


def _describe(workspace: Workspace) -> Iterator[str]:
    test = workspace.test
    samples = test.keys.samples
    cells = [Cell(*each) for each in product(test.variants, test.targets)]
    for name, data in workspace.run.downloads(test).items():
        place = workspace.run.path_of(name, data) or urlsplit(data.url or "").hostname
        yield f"data: {name}, from {place} unless it is cached"
    if test.names_environment:
        named = test.keys.environment
        yield f"environment: {getattr(named, 'image', named)}"
    if test.requirements or test.keys.install:
        wanted = [test.requirements.name] if test.requirements else []
        yield f"install: {' '.join([*wanted, *(test.keys.install or ())])}"
    if test.keys.build and not test.replaces(Stage.BUILD):
        yield f"build: {test.keys.build.strip()}"
    if test.keys.prepare:
        yield f"prepare, for {counted(len(test.targets), 'target')}: {test.keys.prepare.strip()}"
    yield from (f"script: {script.name}" for script in test.scripts)
    if test.keys.command and not test.replaces(Stage.SUBMIT):
        yield f"{counted(len(cells) * samples, 'sample')}, each with a seed of its own:"
        planned = Planned(1, test.keys.command, Origin("", 1))
        for cell in cells[:_SHOWN_COMMANDS]:
            command = workspace.portable_command(SampleKey("", *cell, 1, 1), planned)
            yield f"$ {command.strip()}"
    if submit_command := workspace.run.backend.describe(workspace.task_settings(1)):
        yield f"jobs: {submit_command}"
    yield f"cost: {_cost(workspace, dict.fromkeys(cells, samples))}"


def _cost(workspace: Workspace, samples: dict[Cell, int]) -> str:
    budget, needs = Budget(workspace), workspace.test.keys.resources
    if workspace.test.replaces(Stage.SUBMIT):
        return "unknown, since a script chooses the samples"
    if (seconds := budget.estimate(samples)) is None:
        return "unknown, since it has not run here. A --debug run gives a first estimate"
    if excess := budget.excess(seconds):
        return f"{excess}, going by the last run"
    hours = seconds / 3600
    gpus = f" and {figure(hours * needs.gpus)} GPU hours" if needs.gpus else ""
    cpus = figure(hours * needs.cpus * needs.ranks)
    return f"about {cpus} CPU hours{gpus}, going by the last run"
