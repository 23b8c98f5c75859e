"""`benchwarden demo`."""

import shutil
import tempfile
from pathlib import Path
from typing import NamedTuple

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
A program searches for the lowest-energy shape of a cluster of 13 atoms. Three commits edit it, and
every unit test still passes. Are the results identical, changed, or worse?"""
_CLOSING = """
The demo's repository is gone, so the commands above are only for show. To try them, copy the
example into a repository of your own: {}"""

# The example's own three targets would take too long for three comparisons.
_TEST = """\
targets:
  LJ13: {published: -44.326801}
samples: 16
max_samples: 16
command: "{python} {test}/search.py {test}/minima/{target}.xyz --seed {seed}"
under_test: search.py
columns:
  gap: energy - published
metrics:
  hit_rate: {measure: fraction, column: gap, below: 0.001, top: 1, per: sample, score: energy, better: higher}
  best_energy: {measure: mean, column: energy, top: 1, per: sample, score: energy, better: lower}
"""  # noqa: E501


class _Commit(NamedTuple):
    subject: str
    old: str
    new: str
    folder: str
    """The place of its result in `--out`."""
    state: State


_YIELD = "        yield trial, trial_energy\n"
_METROPOLIS = """\
        if trial_energy - energy < TEMPERATURE * rng.exponential():  # the Metropolis rule
            atoms, energy = trial, trial_energy
"""
_COMMITS = [
    _Commit("Add a comment", "HOPS = 15", "HOPS = 15  # in each search", "identical", State.PASSED),
    # The search takes the same path, so no machine's rounding can make this one worse.
    _Commit(
        "Print the structure that each hop keeps, not the one that it tries",
        _YIELD + _METROPOLIS,
        _METROPOLIS + "        yield atoms, energy\n",
        "changed",
        State.PASSED,
    ),
    _Commit("Take smaller steps, to save time", "STEP = 0.45", "STEP = 0.1", "", State.FAILED),
]


def demo(out: options.Out = Path("benchwarden-demo")) -> None:
    """Judge three commits of a real search: identical, changed and worse. It needs no set-up."""
    from benchwarden.definitions.project import load_project
    from benchwarden.pipeline.runs.settings import RunSettings

    _prepare(out)
    print(_INTRODUCTION)
    with tempfile.TemporaryDirectory(prefix="benchwarden-demo-") as name:
        # The example is copied, since the package may be read-only or inside a repository.
        scratch = Path(name).resolve()
        project = load_project(scratch / "project")
        search = _copy_example(project.tests_folder / EXAMPLE.name)
        repository = ThrowawayRepository(project.root)
        repository.commit("Search by basin-hopping")
        for number, commit in enumerate(_COMMITS, 1):
            print(f"\nCommit {number} of {len(_COMMITS)}: {commit.subject}", flush=True)
            code = search.read_text(encoding="utf-8")
            search.write_text(code.replace(commit.old, commit.new), encoding="utf-8")
            repository.commit(commit.subject)
            settings = RunSettings(
                out / commit.folder, scratch / "state", base="HEAD~", seeds_from="demo"
            )
            if (state := run_and_report(project, [EXAMPLE.name], settings)) is not commit.state:
                raise typer.Exit(state.exit_code or State.INCONCLUSIVE.exit_code)
    _show_comment(out)
    print(printable(_CLOSING.format(EXAMPLE)))


def _prepare(out: Path) -> None:
    """A file of the user's that is in the last commit's way is named before anything runs."""
    from benchwarden.github.rollup import COMMENT_MARK
    from benchwarden.pipeline.output.result_slot import refuse_other_folder
    from benchwarden.result.store import write_whole

    comment = out / _COMMENT_FILE
    if comment.exists() and COMMENT_MARK.encode() not in comment.read_bytes():
        raise not_ours(comment)
    refuse_other_folder(out.absolute() / EXAMPLE.name)
    if not out.exists():
        write_whole(out / ".gitignore", "*\n")


def _copy_example(test: Path) -> Path:
    """Return the program's file."""
    (test / "minima").mkdir(parents=True)
    for name in ("search.py", "citation", "minima/LJ13.xyz"):
        shutil.copyfile(EXAMPLE / name, test / name)
    (test / "test.yml").write_text(_TEST, encoding="utf-8")
    return test / "search.py"


def _show_comment(out: Path) -> None:
    from benchwarden.github.outcome import CommitOutcome, Report
    from benchwarden.github.rollup import COMMENT_MARK, comment
    from benchwarden.result.store import read_results, write_whole

    [result] = read_results(out / EXAMPLE.name)
    posted = comment(CommitOutcome(result.run.head or "", (Report(result),)))
    write_whole(out / _COMMENT_FILE, posted)
    print(printable(f"\nThe last pull request would get this comment ({out / _COMMENT_FILE}):\n"))
    for line in posted.replace(COMMENT_MARK, "").strip().splitlines():
        print(printable(f"    {line}".rstrip()))
