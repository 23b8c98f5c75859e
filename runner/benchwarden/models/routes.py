"""The ways to run a model, and the one through its `run.sh`."""

import hashlib
import shlex
import shutil
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from benchwarden.definitions.scripts import saving_problem
from benchwarden.models.environment import Environment
from benchwarden.models.findings import Fault
from benchwarden.models.inspection import Package
from benchwarden.models.request import Request
from benchwarden.models.sheets import Sheet, read_sheet
from benchwarden.tables.spreadsheets import write_csv
from benchwarden.words import duration

_METER = Path(__file__).with_name("meter.py")

Inputs = Sequence[str] | Path
"""A list, or a CSV file."""


class Run(NamedTuple):
    output: Sheet
    seconds: float
    peak_bytes: int | None


Route = Callable[[Inputs], Run]


class Overdue(Fault):
    @classmethod
    def after(cls, limit: float, log: str = "") -> "Overdue":
        mend = "Look for what it waits for. If it only needs longer, raise --timeout."
        return cls(f"The model did not end within {duration(limit)}.", mend, log)


class NoSuchPath(Fault):
    """A server does not offer what it was asked for."""


def as_list(inputs: Inputs) -> Sequence[str]:
    return read_sheet(inputs, inputs.name).column(0) if isinstance(inputs, Path) else inputs


def key_of(input: str) -> str:
    return hashlib.md5(input.encode(), usedforsecurity=False).hexdigest()


class Script:
    def __init__(self, request: Request, package: Package, environment: Environment):
        self._limit = request.run_limit
        self._package = package
        self._environment = environment
        self._script = package.folder / request.hub.files.script

    def direct(self, inputs: Inputs) -> Run:
        """As its author runs it: from its own folder."""
        return self._run(inputs, self._script.parent, [self._script.name, "."], [])

    def batched(self, inputs: Inputs) -> Run:
        """As a server runs it: from elsewhere, with absolute paths and a fourth argument."""
        root, script = self._package.folder, self._script
        return self._run(inputs, root, [str(script), str(script.parent)], [str(root)])

    def _run(self, inputs: Inputs, cwd: Path, first: list[str], last: list[str]) -> Run:
        with tempfile.TemporaryDirectory(dir=self._package.folder.parent) as name:
            given, output, cost = (Path(name, f) for f in ("input.csv", "output.csv", "cost"))
            if isinstance(inputs, Path):
                shutil.copyfile(inputs, given)
            else:
                write_csv(given, [self._package.example_input.names, *([each] for each in inputs)])
            line = shlex.join(["exec", "bash", *first, str(given), str(output), *last])
            meter = [sys.executable, "-IS", str(_METER), str(cost)]
            ran = self._environment.call(line, self._limit, cwd, meter)
            if ran.overdue:
                raise Overdue.after(self._limit, ran.log)
            if ran.problem:
                mend = (
                    self._likely_mend(ran.log) or "Mend the error in its log; -v shows all of it."
                )
                raise Fault(f"{self._script.name} failed: {ran}", mend, ran.log)
            if not output.is_file():
                mend = self._likely_mend(ran.log) or "Write it to the path in its third argument."
                raise Fault(f"{self._script.name} wrote no output.", mend, ran.log)
            seconds, peak = cost.read_text().split()
            sheet = read_sheet(output, "the output", len(as_list(inputs)))
            return Run(sheet, float(seconds), int(peak))

    def _likely_mend(self, log: str) -> str | None:
        if "ModuleNotFoundError" in log:
            return "Add the package to the model's dependencies."
        return saving_problem(self._script)
