"""Trying a program, to learn where it writes its numbers and which of them are results."""

import os
import re
import shlex
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean

import yaml

from benchwarden.cli.display import Display
from benchwarden.definitions.command import parse_command
from benchwarden.definitions.loading import load_definition
from benchwarden.definitions.project import Project
from benchwarden.errors import UserError
from benchwarden.pipeline.leg import run_tests
from benchwarden.pipeline.runs.settings import RunSettings
from benchwarden.result.model import Result
from benchwarden.result.state import State
from benchwarden.tables.read import read_table
from benchwarden.words import listing

_OUTPUT = "benchwarden-output"
_PATH = re.compile(r"""(?P<before>(?P<program>^|[(;&|]\s*)|>\s*|[\s<=])(?P<first>[\w.][\w.+-]*)/""")
_NO_RESULT = re.compile(r"seed|elapsed|(^|\W|_)(wall|cpu|seconds|runtime)(\W|_|$)|^(\w+ )?time\b")

Means = dict[str, float]
"""Of each column of numbers in one sample's table."""


@dataclass(frozen=True)
class Plan:
    """What a new test is to run."""

    name: str
    command: str
    targets: list[str]
    build: str | None
    """The test's own, if the project's will not do."""

    @property
    def is_seeded(self) -> bool:
        return "seed" in parse_command(self.command).names


@dataclass(frozen=True)
class Trial:
    plan: Plan
    """With a command that gives its table."""
    results: list[str]
    others: list[str]
    """Columns that look like settings or timings."""
    varies: bool

    @property
    def is_deterministic(self) -> bool:
        return not (self.varies or self.plan.is_seeded)


def anchored(command: str, root: Path) -> str:
    """Samples run in an empty folder, so paths that work from here must start at {source}."""
    here = Path.cwd().resolve()

    def anchor(path: re.Match[str]) -> str:
        before, first = path["before"], path["first"]
        # A folder that the build has yet to make is known only as the program's.
        is_ours = (here / first).is_dir() or path["program"] is not None
        if ">" in before or not is_ours:
            return path[0]
        return f"{before}{Path('{source}', os.path.relpath(here / first, root))}/"

    return _PATH.sub(anchor, command)


def try_out(project: Project, plan: Plan) -> Trial:
    """With a debug run, in which each sample keeps all that it wrote."""
    with tempfile.TemporaryDirectory(prefix="benchwarden-") as name:
        scratch = Path(name).resolve()
        _run(project, plan, scratch)
        kept = (scratch / "out" / plan.name / "kept").rglob(_OUTPUT)
        samples = sorted(output.parent for output in kept)
        file = _table_file(samples[0])
        by_target: dict[Path, list[Means]] = {}
        for sample in samples:
            by_target.setdefault(sample.parent, []).append(_means(sample / file))
    if file != _OUTPUT:
        plan = replace(plan, command=f"{plan.command} && mv {shlex.quote(file)} {{output}}")
    every = [means for of_target in by_target.values() for means in of_target]
    columns = [column for column in every[0] if all(column in means for means in every)]
    results = [column for column in columns if not _NO_RESULT.search(column.lower())] or columns
    if not results:
        raise UserError("the samples have no column of finite numbers in common. Try them by hand.")
    noisy = [c for c in results if any(len({m[c] for m in ms}) > 1 for ms in by_target.values())]
    if noisy and plan.is_seeded:
        results = noisy
    return Trial(plan, results, [each for each in columns if each not in results], bool(noisy))


class _Quiet(Display):
    """Of a trial's result, only a failure is shown, without the lines around the command."""

    def finished(self, result: Result) -> None:
        if result.state.exit_code:
            failed = [
                each.model_copy(update={"command": "\n".join(each.command.split("\n")[1:-1])})
                for each in result.failed_samples
            ]
            super().finished(result.model_copy(update={"failed_samples": failed}))


def _run(project: Project, plan: Plan, scratch: Path) -> None:
    names_output = "output" in parse_command(plan.command).names
    saving = f"; cp {{output}} {_OUTPUT}; printf 'x\\n1\\n' >{{output}}"
    command = f"(\n{plan.command}\n){saving if names_output else f' | tee {_OUTPUT}'}"
    keys = {"command": command, "samples": 2, "keep": ["*"], "targets": plan.targets}
    keys |= {"build": plan.build}
    (folder := scratch / "test").mkdir()
    text = yaml.safe_dump({key: value for key, value in keys.items() if value})
    (folder / "test.yml").write_text(text, encoding="utf-8")
    try:
        test = load_definition(project, plan.name, folder)
    except UserError as error:
        raise UserError(error.problem) from None
    with _Quiet() as display:
        settings = RunSettings(out=scratch / "out", debug=True)
        [result] = run_tests(project, lambda *_: [test], settings, display)
    if result.state is State.CANCELLED:
        raise KeyboardInterrupt
    if result.state.exit_code:
        problem = "the trial failed, so no test was written."
        if result.failed_samples:
            problem += " A sample runs in an empty folder: name files by a path, as in ./input.dat."
        if result.failed_step or not test.keys.build:
            problem += " --build says how to build the program."
        raise UserError(problem)


def _table_file(sample: Path) -> str:
    """What the sample gave as its output, unless it wrote its one table to a file instead."""
    files = [each.name for each in sorted(sample.iterdir()) if each.is_file() and _means(each)]
    if _OUTPUT in files:
        return _OUTPUT
    if len(files) == 1:
        return files[0]
    if files:
        raise UserError(
            f"the command writes several tables: {listing(files)}. "
            f"Choose one: end it with `&& mv {files[0]} {{output}}`."
        )
    try:
        read_table(sample / _OUTPUT)
        why = "it has no column of finite numbers."
    except UserError as error:
        why = error.problem
    printed = (sample / _OUTPUT).read_text(encoding="utf-8", errors="replace").splitlines()[-10:]
    raise UserError(
        f"the command's output cannot be measured: {why} Lines such as `energy = -1.5` will do too."
        + "".join(f"\n  | {line:.200}" for line in printed)
    )


def _means(file: Path) -> Means:
    return dict(_columns(file))


def _columns(file: Path) -> Iterator[tuple[str, float]]:
    with suppress(UserError):
        table = read_table(file)
        for name in filter(None, table.names):
            with suppress(UserError):
                yield name, fmean(table.numbers(name))
