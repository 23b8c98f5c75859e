"""The second level: the model's own example, run once."""

from dataclasses import replace

from benchwarden.definitions.model_levels import Group
from benchwarden.models.columns import require_names, require_rows, require_values
from benchwarden.models.findings import Check, Finding, Findings, skipped
from benchwarden.models.routes import NoSuchPath, Run
from benchwarden.models.subject import Subject
from benchwarden.words import counted, duration

RUN = Check(Group.RUN, "simple_model_run", "Rows and values")
COLUMNS = Check(Group.RUN, "simple_model_run_columns", "Columns")
JOB = Check(Group.JOBS, "async_simple_model_run", "Submit, wait and fetch")
CHECKS = (RUN, COLUMNS, JOB)


def surface(subject: Subject, findings: Findings) -> Run | None:
    """The run of the example, if it was right."""
    request, package = subject.request, subject.package
    request.tell("Running its example")
    example = package.folder / request.hub.files.example_input
    with findings.blaming(RUN):
        run = (subject.route if request.is_served else subject.direct())(example)
        with findings.blaming(COLUMNS):
            require_names(run.output, package.columns, "the output")
            findings[COLUMNS] = Finding(f"{counted(len(package.columns), 'column')}, as declared.")
        if findings.hold(COLUMNS):
            findings[RUN] = _as_in_the_example(subject, run)
            findings.judge(JOB, lambda: _as_job(subject))
            return run
    return None


def _as_job(subject: Subject) -> Finding:
    if subject.as_job is None:
        return skipped("Only a served model takes jobs.")
    try:
        run = subject.run(subject.package.example_input.column(0), subject.as_job)
    except NoSuchPath:
        return skipped("The server takes no jobs.")
    return _as_in_the_example(subject, run)


def _as_in_the_example(subject: Subject, run: Run) -> Finding:
    package = subject.package
    require_rows(run.output, package.columns, len(package.example_input), "the output")
    require_values(run.output, "the output")
    ran = f"{counted(len(run.output), 'row')} in {duration(run.seconds)}."
    if subject.varies_as:
        return Finding(f"{ran} It is declared {subject.varies_as}, so its values are not compared.")
    mend = "If the change is meant, write the example output again. If it is random, fix its seed."
    between = "The output and the example"
    found = subject.compare(run.output, package.example_output, between, mend, may_permit=True)
    return replace(found, reason=f"{ran} {found.reason}")
