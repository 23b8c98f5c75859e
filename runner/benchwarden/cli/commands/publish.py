"""`benchwarden publish`."""

import re
from dataclasses import replace
from typing import Annotated

import typer

from benchwarden.cli import options
from benchwarden.errors import UserError


def publish(
    results: options.Results,
    report_url: Annotated[
        str | None, typer.Option(metavar="URL", help="Where the run's index.html can be opened.")
    ] = None,
    repo: Annotated[
        str | None, typer.Option(metavar="OWNER/NAME", help="Default: the workflow's repository.")
    ] = None,
    commit: Annotated[
        str | None,
        typer.Option(metavar="SHA", help="Default: the workflow's commit, or else the results'."),
    ] = None,
    pr: Annotated[
        int | None,
        typer.Option(metavar="NUMBER", min=1, help="Default: the workflow's pull request."),
    ] = None,
) -> None:
    """Post results to GitHub as check runs, a commit status, a comment and a job summary.

    Reads GITHUB_TOKEN and GITHUB_API_URL. Exits 0 once they are posted, whatever they say.
    """
    from benchwarden.github import publisher
    from benchwarden.github.context import WorkflowContext
    from benchwarden.github.outcome import CommitOutcome, Report
    from benchwarden.result.store import read_results

    if report_url and not report_url.startswith(("https://", "http://")):
        raise UserError(f"--report-url is '{report_url}'. Give an address with https://.")
    reports = tuple(Report(result, report_url) for path in results for result in read_results(path))
    job = WorkflowContext.from_environment()
    context = replace(
        job,
        repository=repo or job.repository,
        commit=(commit or job.commit or reports[0].result.run.head or "").lower(),
        pull_request=pr or job.pull_request,
    )
    if not re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", context.commit):
        raise UserError("run the tests in a git repository, and give --commit only as a full SHA.")
    outcome = CommitOutcome(context.commit, reports, run_url=context.run_url)
    publisher.publish(outcome, context, context.client())
