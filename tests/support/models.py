"""A user's copy of the example model, the edits that plant faults in it, and its test."""

import json
import shutil
import textwrap
from typing import NamedTuple

import pytest
import yaml

from benchwarden.cli.error_boundary import error_boundary
from benchwarden.cli.main import app
from benchwarden.models.routes.inputs import as_list
from benchwarden.models.routes.script import ModelScript
from tests.support.examples import EXAMPLES

ID = "eos0xmp"
SCRIPT = "model/framework/run.sh"
CODE = "model/framework/code/main.py"
COLUMNS = "model/framework/columns/run_columns.csv"
EXAMPLE_INPUT = "model/framework/examples/run_input.csv"
EXAMPLE_OUTPUT = "model/framework/examples/run_output.csv"
POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 5000000\n"
_ROWS = "rows = [describe(smiles) for smiles in inputs]\n"


class Model:
    def __init__(self, folder):
        self.folder = folder
        shutil.copytree(EXAMPLES / "model", folder, dirs_exist_ok=True)

    def write(self, name, text):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(textwrap.dedent(text).lstrip("\n"), encoding="utf-8")

    def remove(self, name):
        (self.folder / name).unlink()

    def replace(self, name, old, new):
        text = (self.folder / name).read_text()
        assert old in text
        self.write(name, text.replace(old, new))

    def state(self, **fields):
        """Set fields of the metadata, with _ for a space. `...` removes one."""
        metadata = self._metadata() | {k.replace("_", " "): to for k, to in fields.items()}
        self.write("metadata.yml", yaml.dump({k: v for k, v in metadata.items() if v is not ...}))

    def install(self, *commands, python="3"):
        self.write("install.yml", json.dumps({"python": python, "commands": commands}))

    def then(self, code):
        """Have the model run this on its `inputs` and `rows`, just before it writes them."""
        self.replace(CODE, _ROWS, f"{_ROWS}import os, random, time\n{code}\n")

    def as_bentoml(self, *lines, base="bentoml/model-server:0.11.0-py311"):
        self.write("metadata.json", json.dumps(self._metadata()))
        self.write("Dockerfile", "\n".join([f"FROM {base}", *lines, "WORKDIR /repo\nCOPY . /repo"]))
        for name in ("pack.py", "src/service.py"):
            self.write(name, "pass\n")
        for name in ("metadata.yml", "install.yml"):
            self.remove(name)

    def files(self):
        return {path: path.is_file() and path.read_bytes() for path in self.folder.rglob("*")}

    def _metadata(self):
        return yaml.safe_load((self.folder / "metadata.yml").read_text())


def set_times(monkeypatch, seconds_per_input, hangs_on=None):
    """Runs report these times, since a prediction from real ones would multiply any stall by ten.

    Only the run with `hangs_on` inputs gets a short time limit.
    """

    def batched(script, inputs, real=ModelScript.batched):
        if (count := len(as_list(inputs))) == hangs_on:
            script._limit = 0.2
        return real(script, inputs)._replace(seconds=seconds_per_input * count)

    monkeypatch.setattr(ModelScript, "batched", batched)


class Verdict(NamedTuple):
    exit_code: int
    screen: str
    report: dict | None

    @property
    def checks(self):
        return {key: value for section in self.report.values() for key, value in section.items()}

    @property
    def failed(self):
        """The checks that the last line blames, and not those that they cut off."""
        blamed = self.screen.rpartition(" failed at the level ")[2].partition(".")[0]
        return [key for key in self.checks if key in blamed.replace(",", " ").split()[1:]]

    @property
    def warned(self):
        return [key for key, value in self.checks.items() if value == "warning"]


def run_command(arguments, reports, capsys):
    """Run the command in this process, which is several times quicker than starting it."""
    with pytest.raises(SystemExit) as left, error_boundary():
        app(["test-model", "--report_path", str(reports), *map(str, arguments)])
    screen = "".join(capsys.readouterr())
    assert "a bug in benchwarden" not in screen, screen
    report = next(reports.glob("*.json"), None)
    return Verdict(left.value.code, screen, report and json.loads(report.read_text()))
