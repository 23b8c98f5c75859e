"""A user's way through the commands of an installed benchwarden, on any system.

Our workflow runs it on Windows and macOS, and `tests.benchmarks.windows` under Wine. So it needs no
test tools, and in most steps each command is one program or only bash's built-ins.
Usage: journey.py [STEP...]
"""

import csv
import json
import os
import subprocess
import sys
import tempfile
import textwrap
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir
from pathlib import Path

from benchwarden.cli.main import main
from benchwarden.result.state import State

_MODEL = """printf 'error\\n%s\\n' $(({} + $1 % 5))\n"""
_METRIC = "metrics: {x: {measure: mean, column: x, better: lower}}\n"
_NO_TELEMETRY = {"POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off"}


class Lab:
    def __init__(self, folder):
        self.root = folder / "my lab é"
        self.root.mkdir()
        os.environ["BENCHWARDEN_STATE"] = str(folder / "state")
        self.git("init", "--quiet")

    def git(self, *arguments):
        who = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
        return subprocess.check_output(["git", *who, *arguments], cwd=self.root, text=True).strip()

    def commit(self, files):
        for name, text in files.items():
            (file := self.root / name).parent.mkdir(parents=True, exist_ok=True)
            file.write_text(textwrap.dedent(text), encoding="utf-8", newline="\n")
        self.git("add", "--all")
        self.git("commit", "--quiet", "--message", "Change")
        return self.git("rev-parse", "HEAD")

    def call(self, *arguments, exits=0):
        """Run a command in this process, since loading benchwarden takes long under Wine."""
        print("$ benchwarden", *arguments, flush=True)
        sys.argv[1:] = arguments
        try:
            with chdir(self.root):
                main()
        except SystemExit as end:
            assert (end.code or 0) == exits, f"it exited with {end.code}"

    def result(self):
        return json.loads((self.root / "benchwarden-results/t/result.json").read_bytes())

    def samples(self):
        with (self.root / "benchwarden-results/t/samples.csv").open(encoding="utf-8-sig") as file:
            return list(csv.DictReader(file))


def demo(lab):
    lab.call("demo")


def first_test(lab):
    """`new` tries a command in a pipe, which Wine's bash does not survive."""
    lab.commit({"model.sh": _MODEL.format(10)})
    lab.call("new", "t", "--command", "source model.sh {seed}")
    lab.call("run", "--debug")


def scaffold(lab):
    lab.commit({"model.sh": _MODEL.format(10)})
    lab.call("init")
    lab.call("new", "suite/example")
    lab.call("new", "scripted", "--scripts")
    lab.call("check", exits=2)  # their readmes are not yet answered
    written = [each for each in lab.root.glob("scientific/**/*") if each.is_file()]
    assert written and not [each for each in written if b"\r" in each.read_bytes()]


def calibrate(lab):
    test = "samples: 6\ncommand: source {source}/model.sh {seed}\n" + _METRIC.replace("x", "error")
    lab.commit({"model.sh": _MODEL.format(10), "scientific/t/test.yml": test})
    lab.call("calibrate", "t", "--runs", "5")
    lab.commit({"model.sh": _MODEL.format(30)})
    lab.call("run", exits=1)
    lab.call("replay", "benchwarden-results/t", exits=1)
    lab.call("site", "benchwarden-results")
    assert "Failed" in (lab.root / "benchwarden-site/index.html").read_text(encoding="utf-8")


def bisect(lab):
    test = "deterministic: true\ncommand: source {source}/model.sh 0\n"
    files = {"scientific/t/test.yml": test + _METRIC.replace("x", "error")}
    good = lab.commit(files | {"model.sh": _MODEL.format(10)})
    culprit = lab.commit({"model.sh": _MODEL.format(30)})
    bad = lab.commit({"notes.txt": "Later"})
    lab.call("bisect", "t", "--good", good, "--bad", bad, "--out", "benchwarden-results")
    assert lab.result()["bisection"]["culprit"] == culprit
    (lab.root / "base.csv").write_text("sample,error\n1,10\n")
    (lab.root / "head.csv").write_text("sample,error\n1,30\n")
    lab.call("compare", "t", "base.csv", "head.csv", exits=1)
    lab.call("prune", "--older-than", "0s")
    assert not list(lab.root.parent.glob("state/runs/*"))


def packages(lab):
    """A virtual environment, a console script, a numbered script, and files compared."""
    (folder := lab.root / "scientific/t").mkdir(parents=True)
    with zipfile.ZipFile(folder / "tool-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("tool.py", "def main(): print('x', 4, sep=chr(10))")
        for name, text in {
            "METADATA": "Metadata-Version: 2.1\nName: tool\nVersion: 1\n",
            "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
            "entry_points.txt": "[console_scripts]\ntool = tool:main\n",
            "RECORD": "",
        }.items():
            wheel.writestr(f"tool-1.dist-info/{name}", text)
    files = {
        "requirements.txt": "--no-index\n./tool-1-py3-none-any.whl\n",
        "test.yml": f"command: tool\n{_METRIC}",
        "cutoffs": "target x\n* 5\n",
        "3.check.py": "import tool\nfrom benchwarden import current_run\ncurrent_run()\n",
    }
    lab.commit({f"scientific/t/{name}": text for name, text in files.items()})
    lab.call("run")
    assert [row["x"] for row in lab.samples()] == ["4"]


def cancel(lab):
    started = lab.root.parent / "started"
    program = f"import time\nopen({str(started)!r}, 'w').close()\ntime.sleep(3600)\n"
    test = f"command: '{{python}} {{source}}/slow.py'\n{_METRIC}"
    lab.commit({"slow.py": program, "scientific/t/test.yml": test})

    def cancel_when_started():
        while not started.exists():
            time.sleep(0.1)
        command = [sys.executable, "-m", "benchwarden", "cancel", "--id", "slow"]
        subprocess.run(command, cwd=lab.root, check=True)

    with ThreadPoolExecutor() as pool:
        cancelling = pool.submit(cancel_when_started)
        try:
            lab.call("run", "--id", "slow", exits=State.CANCELLED.exit_code)
        finally:
            started.touch()
        cancelling.result()
    assert lab.result()["state"] == "cancelled"


def powershell(lab):
    """A build, a pipe and a program, with values that each shell would like to read."""
    values = ["007", "it's $a", '"; exit 9; "', "C:\\dir\\", "/C=C/", "%PATH% ^ é→", "*", "a\\\\b"]
    names = [f"v{at}" for at in range(len(values))]
    words = " ".join(f"{{{name}}}" for name in names)
    test = {
        "shell": "pwsh",
        "env": _NO_TELEMETRY,
        "deterministic": True,
        "targets": {"it's": dict(zip(names, values, strict=True))},
        "build": "Set-Content built (1 + 1)",
        "command": f"$seen = & {{python}} {{test}}/echo.py {words}\n"
        "$name, $built = {target}, (Get-Content {source}/built)\n"
        "[pscustomobject]@{name = $name; seen = $seen; x = $built / 4} | Export-Csv {output}",
        "metrics": {"x": {"measure": "mean", "column": "x", "better": "lower"}},
    }
    echo = "import sys\nprint('|'.join(sys.argv[1:]))\n"
    files = {"test.yml": json.dumps(test), "cutoffs": "target x\n* 1\n", "echo.py": echo}
    lab.commit({f"scientific/t/{name}": text for name, text in files.items()})
    lab.call("run")
    found = [(row["name"], row["seen"], row["x"]) for row in lab.samples()]
    assert found == [("it's", "|".join(values), "0.5")], found

    lab.commit({"scientific/t/echo.py": "raise SystemExit(7)"})
    lab.call("run", exits=State.SCRIPT_FAILED.exit_code)
    assert "exit code 7" in lab.result()["reason"]


def usage(lab):
    """`prepare`, a pipe, time and memory. Wine counts no CPU time."""
    program = "import time\nheld = b'x' * 10**8\nwhile time.process_time() < 1: pass\n"
    test = """
        prepare: cp {source}/busy.py {prepared}
        command: '{python} {prepared}/busy.py | cat'
        metrics:
          cpu: {measure: mean, column: cpu_seconds, better: lower}
          memory: {measure: mean, column: peak_memory_mb, better: lower}
    """
    cutoffs = "target cpu memory\n* 100 1000\n"
    lab.commit({"busy.py": program, "scientific/t/test.yml": test, "scientific/t/cutoffs": cutoffs})
    lab.call("run")
    values = {each["metric"]: each["value"] for each in lab.result()["metrics"]}
    assert values["cpu"] >= 1 and values["memory"] >= 95, values


UNDER_WINE = (demo, scaffold, calibrate, bisect, packages, cancel, powershell)
STEPS = {each.__name__: each for each in (*UNDER_WINE, first_test, usage)}

if __name__ == "__main__":
    for step in sys.argv[1:] or list(STEPS):
        with tempfile.TemporaryDirectory() as scratch:
            STEPS[step](Lab(Path(scratch).resolve()))
        print(f"{step}: right", flush=True)
