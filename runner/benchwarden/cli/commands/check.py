"""`benchwarden check`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import typer

from benchwarden.cli import options
from benchwarden.errors import UserError, within
from benchwarden.words import counted, printable

if TYPE_CHECKING:
    from benchwarden.definitions.project import Project
    from benchwarden.definitions.validation.advice import Advice
    from benchwarden.pipeline.engine.custom_measures import CustomMeasures


def check(tests: options.Tests = None) -> None:
    """Find mistakes in tests and gaps in their readmes. Runs nothing."""
    from benchwarden.definitions.catalog import select_tests
    from benchwarden.definitions.validation.advice import unmatched_patterns
    from benchwarden.pipeline.engine.custom_measures import CustomMeasures

    project = options.open_project(tests)
    chosen = select_tests(project, tests or ())
    findings = [] if tests else list(unmatched_patterns(project, chosen))
    with CustomMeasures() as measures:
        for name, folder in chosen.items():
            findings += _review(project, name, folder, measures)
    for error, must_fix in findings:
        print(printable(f"{'error' if must_fix else 'warning'}: {within(Path.cwd(), error)}"))
    errors = sum(finding.must_fix for finding in findings)
    print(
        f"Checked {counted(len(chosen), 'test')}: "
        f"{counted(errors, 'error')}, {counted(len(findings) - errors, 'warning')}."
    )
    raise typer.Exit(UserError.exit_code if errors else 0)


def _review(project: Project, name: str, folder: Path, measures: CustomMeasures) -> list[Advice]:
    from benchwarden.cli.scaffold.drafts import still_drafted
    from benchwarden.cli.stale_builds import stale_builds
    from benchwarden.definitions.loader import load_definition
    from benchwarden.definitions.validation.advice import Advice, maintenance_gaps, verdict_warnings
    from benchwarden.definitions.validation.omissions import omissions
    from benchwarden.execution.source import files_for_git

    try:
        test = measures.load(load_definition(project, name, folder), project)
        places = test.keys.platforms or list(project.platforms) or [""]
        found = [Advice(e) for place in places for e in omissions(test, platform=place or None)]
        found += verdict_warnings(test, project)
        findings = [*{str(each.error): each for each in found}.values()]
        findings += stale_builds(test, project.root)
    except UserError as error:
        findings = [Advice(error)]
    return [*findings, *maintenance_gaps(folder, files_for_git(folder)), *still_drafted(folder)]
