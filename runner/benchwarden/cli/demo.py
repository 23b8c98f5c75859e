"""`benchwarden demo`."""

import shutil
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from benchwarden.cli.run import run_and_report
from benchwarden.result.state import State
from benchwarden.words import printable

EXAMPLE = Path(__file__).parents[1] / "examples" / "lj"


def demo(
    out: Annotated[
        Path, typer.Option(metavar="DIR", file_okay=False, help="For the results.")
    ] = Path("benchwarden-demo"),
) -> None:
    """Run a real scientific test and write its page, with nothing to set up."""
    from benchwarden.definitions.project import load_project
    from benchwarden.pipeline.settings import RunSettings

    print("Does basin-hopping find the published minima of three Lennard-Jones clusters?")
    with tempfile.TemporaryDirectory(prefix="benchwarden-demo-") as name:
        # A project of its own: the package may be read-only, or lie inside someone's repository.
        scratch = Path(name).resolve()
        project = load_project(scratch / "project")
        shutil.copytree(EXAMPLE, project.tests_folder / EXAMPLE.name)
        settings = RunSettings(out=out, state=scratch / "state")
        state = run_and_report(project, [EXAMPLE.name], settings)
    if state is State.PASSED:
        print(printable(f"To see it fail, copy {EXAMPLE} here,"))
        print("set STEP = 0.1 in its search.py, and run `benchwarden run lj`.")
    raise typer.Exit(state.exit_code)
