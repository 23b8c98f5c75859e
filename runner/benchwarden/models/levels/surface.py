"""The second level: the model's own example, run once."""

from dataclasses import replace

from benchwarden.definitions.model.checks import Group, ModelCheck
from benchwarden.models.checks import CheckResult, CheckResults, skipped
from benchwarden.models.levels.ready_model import ReadyModel
from benchwarden.models.log import say
from benchwarden.models.package.columns import require_names, require_rows, require_values
from benchwarden.models.routes.script import ModelRun, NoSuchPath
from benchwarden.words import counted, duration

RUN = ModelCheck(Group.RUN, "simple_model_run", "Rows and values")
COLUMNS = ModelCheck(Group.RUN, "simple_model_run_columns", "Columns")
JOB = ModelCheck(Group.JOBS, "async_simple_model_run", "Submit, wait and fetch")
CHECKS = (RUN, COLUMNS, JOB)


def surface(model: ReadyModel, results: CheckResults) -> ModelRun | None:
    """Return the run of the example, if its output was right."""
    request, package = model.request, model.package
    say("Running its example")
    example = package.folder / request.hub.files.example_input
    with results.catching(RUN):
        run = (model.route if request.is_served else model.script().direct)(example)
        with results.catching(COLUMNS):
            require_names(run.output, package.columns, "the output")
            results[COLUMNS] = CheckResult(f"{counted(len(package.columns), 'declared column')}.")
        if results.are_ok(COLUMNS):
            results[RUN] = _as_in_the_example(model, run)
            results.judge(JOB, lambda: _as_job(model))
            return run
    return None


def _as_job(model: ReadyModel) -> CheckResult:
    if model.as_job is None:
        return skipped("Only a served model takes jobs.")
    try:
        run = model.run(model.package.example_input.column(0), model.as_job)
    except NoSuchPath:
        return skipped("The server takes no jobs.")
    return _as_in_the_example(model, run)


def _as_in_the_example(model: ReadyModel, run: ModelRun) -> CheckResult:
    package = model.package
    require_rows(run.output, package.columns, len(package.example_input), "the output")
    require_values(run.output, "the output")
    ran = f"{counted(len(run.output), 'row')} in {duration(run.seconds)}."
    if model.varies_as:
        return CheckResult(f"{ran} It is declared {model.varies_as}, so its values may differ.")
    fix = "If the change is meant, write the example output again. If it is random, fix its seed."
    between = "The output and the example"
    found = model.compare(run.output, package.example_output, between, fix, is_permittable=True)
    return replace(found, reason=f"{ran} {found.reason}")
