"""`benchwarden demo`."""

import shutil
import tempfile
from pathlib import Path

import typer

from benchwarden.cli import options
from benchwarden.cli.commands.run import run_and_report
from benchwarden.errors import not_ours
from benchwarden.execution.demo_repository import ThrowawayRepository
from benchwarden.result.state import State
from benchwarden.words import printable

EXAMPLE = Path(__file__).parents[2] / "examples" / "lj"

_COMMENT_FILE = "comment.md"
_INTRODUCTION = """\
A program searches for the lowest-energy shapes of small clusters of atoms. A pull request makes it
take smaller steps, which is quicker, and every unit test still passes. Is the science still right?
"""


def demo(out: options.Out = Path("benchwarden-demo")) -> None:
    """Catch a commit that makes a real search faster and worse, with nothing to set up."""
    from benchwarden.definitions.project import load_project
    from benchwarden.github.rollup import COMMENT_MARK
    from benchwarden.pipeline.runs.settings import RunSettings

    comment = out / _COMMENT_FILE
    if comment.exists() and COMMENT_MARK.encode() not in comment.read_bytes():
        raise not_ours(comment)
    print(_INTRODUCTION)
    with tempfile.TemporaryDirectory(prefix="benchwarden-demo-") as name:
        # The example is copied, since the package may be read-only or inside a repository.
        scratch = Path(name).resolve()
        project = load_project(scratch / "project")
        _make_history(project.root, project.tests_folder / EXAMPLE.name)
        settings = RunSettings(out=out, state=scratch / "state", base="HEAD~")
        state = run_and_report(project, [EXAMPLE.name], settings)
    if state is not State.FAILED:
        raise typer.Exit(state.exit_code or State.INCONCLUSIVE.exit_code)
    _show_comment(out)


def _make_history(root: Path, test: Path) -> None:
    shutil.copytree(
        EXAMPLE, test, ignore=shutil.ignore_patterns("__pycache__"), copy_function=shutil.copyfile
    )
    repository = ThrowawayRepository(root)
    repository.commit("Search by basin-hopping")
    search = test / "search.py"
    code = search.read_text(encoding="utf-8")
    search.write_text(code.replace("STEP = 0.45", "STEP = 0.1"), encoding="utf-8")
    repository.commit("Take smaller steps")


def _show_comment(out: Path) -> None:
    from benchwarden.github.outcome import CommitOutcome, Report
    from benchwarden.github.rollup import COMMENT_MARK, comment
    from benchwarden.result.store import read_results, write_whole

    [result] = read_results(out / EXAMPLE.name)
    posted = comment(CommitOutcome(result.run.head or "", (Report(result),)))
    write_whole(out / _COMMENT_FILE, posted)
    print(printable(f"\nThe pull request would get this comment ({out / _COMMENT_FILE}):\n"))
    for line in posted.replace(COMMENT_MARK, "").strip().splitlines():
        print(printable(f"    {line}".rstrip()))
