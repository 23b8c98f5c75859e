"""Running a model through its `run.sh`, and the types that all routes share."""

import shlex
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from benchwarden.definitions.files.scripts import saving_problem
from benchwarden.models.checks import Fault
from benchwarden.models.environments.environment import ModelEnvironment
from benchwarden.models.package.sheets import Sheet, read_sheet
from benchwarden.models.request import LoadedRequest
from benchwarden.models.routes.inputs import ModelInputs, as_list
from benchwarden.tables.spreadsheets import write_csv
from benchwarden.words import duration


class ModelRun(NamedTuple):
    output: Sheet
    seconds: float
    peak_bytes: int | None


Route = Callable[[ModelInputs], ModelRun]


class ModelTimeout(Fault):
    @classmethod
    def after(cls, limit: float, log: str = "") -> "ModelTimeout":
        fix = "Look for what it waits for. If it only needs longer, raise --timeout."
        return cls(f"The model did not end within {duration(limit)}.", fix, log)


class NoSuchPath(Fault):
    """A server does not offer what it was asked for."""


class ModelScript:
    def __init__(
        self, request: LoadedRequest, folder: Path, header: list[str], environment: ModelEnvironment
    ):
        """`header` is the first row of a CSV of inputs."""
        self._limit = request.run_limit
        self._folder = folder
        self._header = header
        self.environment = environment
        self._script = folder / request.hub.files.script

    def direct(self, inputs: ModelInputs) -> ModelRun:
        """Run it as its author does, from its own folder."""
        return self._run(inputs, self._script.parent, [self._script.name, "."], [])

    def batched(self, inputs: ModelInputs) -> ModelRun:
        """Run it as a server does: from elsewhere, with absolute paths and a fourth argument."""
        root, script = self._folder, self._script
        return self._run(inputs, root, [str(script), str(script.parent)], [str(root)])

    def _run(self, inputs: ModelInputs, cwd: Path, first: list[str], last: list[str]) -> ModelRun:
        with tempfile.TemporaryDirectory(dir=self._folder.parent) as name:
            given, output = Path(name, "input.csv"), Path(name, "output.csv")
            if isinstance(inputs, Path):
                shutil.copyfile(inputs, given)
            else:
                write_csv(given, [self._header, *([each] for each in inputs)])
            line = shlex.join(["exec", "bash", *first, str(given), str(output), *last])
            ran = self.environment.run(line, self._limit, cwd)
            if ran.timed_out:
                raise ModelTimeout.after(self._limit, ran.log)
            if ran.problem:
                fix = self._likely_fix(ran.log) or "Fix the error in its log; -v shows all of it."
                raise Fault(f"{self._script.name} failed: {ran}", fix, ran.log)
            if not output.is_file():
                fix = self._likely_fix(ran.log) or "Write it to the path in its third argument."
                raise Fault(f"{self._script.name} wrote no output.", fix, ran.log)
            sheet = read_sheet(output, "the output", len(as_list(inputs)))
            return ModelRun(sheet, ran.ending.seconds, ran.ending.peak_bytes)

    def _likely_fix(self, log: str) -> str | None:
        if "ModuleNotFoundError" in log:
            return "Add the package to the model's dependencies."
        return saving_problem(self._script)
