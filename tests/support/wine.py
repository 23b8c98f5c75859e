"""A real Windows Python with benchwarden, bash and git, under Wine.

That bash crashes when a child of its own ends, so each command is one program, or only built-ins.
"""

import json
import os
import shutil
import subprocess
import sysconfig
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from tests.support.tools import ROOT, TOOLS, missing, program

WINDOWS = TOOLS / "windows"
PYTHON = WINDOWS / "python.exe"

_EXIT = "The exit code is"
_SERVES_COMMANDS = f"""
import json, os, sys
import benchwarden.pipeline.run_tests
from benchwarden.cli.main import main
for line in sys.stdin:
    sys.argv[1:], folder, env = json.loads(line)
    os.chdir(folder)
    os.environ.update(env)
    try:
        main()
    except SystemExit as end:
        print("{_EXIT}", end.code or 0)
"""


def windows_path(path):
    return "Z:" + str(path).replace("/", "\\")


def _variables(process):
    with suppress(psutil.Error):
        return process.environ()


class Wine:
    def __init__(self, folder):
        self.folder, self.prefix = folder, folder / "prefix"
        (self.prefix / "dosdevices").mkdir(parents=True)
        for name in ("system.reg", "user.reg", "userdef.reg", ".update-timestamp"):
            shutil.copy2(WINDOWS / "prefix" / name, self.prefix)
        (self.prefix / "drive_c").symlink_to(WINDOWS / "prefix/drive_c")
        (self.prefix / "dosdevices/c:").symlink_to("../drive_c")
        (self.prefix / "dosdevices/z:").symlink_to("/")
        for each in Path(sysconfig.get_path("purelib")).glob("benchwarden-*.dist-info"):
            shutil.copytree(each, folder / "metadata" / each.name)
        self.driver = None
        self.env = {
            "PATH": os.environ["PATH"],
            "HOME": str(folder),
            "LANG": "C.UTF-8",
            "WINEPREFIX": str(self.prefix),
            "WINEDEBUG": "-all",
            "WINEDLLOVERRIDES": "mshtml=;winedbg.exe=d;winemenubuilder.exe=d",
            "WINEPATH": ";".join(map(windows_path, (WINDOWS, WINDOWS / "Library/bin"))),
            "PYTHONPATH": ";".join(map(windows_path, (ROOT / "runner", folder / "metadata"))),
            "BENCHWARDEN_STATE": windows_path(folder / "state"),
            "OPENBLAS_NUM_THREADS": "1",
        }

    def start(self, *arguments, cwd=None, env=None, executable=PYTHON):
        """Start Python, or another program. Under Wine, it takes only pipes for its streams."""
        return subprocess.Popen(
            [program("wine"), executable, *arguments],
            cwd=cwd or self.folder,
            env=self.env | (env or {}),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
        )

    def python(self, *arguments, **options):
        with self.start(*arguments, **options) as process:
            try:
                printed = process.communicate()[0]
            finally:
                process.kill()
        return subprocess.CompletedProcess(arguments, process.returncode, printed)

    def load_benchwarden(self):
        """Start the process that serves all commands, since loading takes long here."""
        self.driver = self.driver or self.start("-u", "-c", _SERVES_COMMANDS)

    def benchwarden(self, *arguments, cwd, env=None):
        self.load_benchwarden()
        request = json.dumps([arguments, windows_path(cwd), env or {}])
        print(request, file=self.driver.stdin, flush=True)
        printed = ""
        for line in self.driver.stdout:
            if line.startswith(_EXIT):
                assert "a bug in benchwarden" not in printed, printed
                return subprocess.CompletedProcess(arguments, int(line.split()[-1]), printed)
            printed += line
        raise AssertionError(printed)

    def processes(self, word):
        """The live processes of this Wine that have the word in their command line."""
        named = (
            process
            for process in psutil.process_iter(["cmdline"])
            if word in " ".join(process.info["cmdline"] or ())
        )
        return [
            process
            for process in named
            if (_variables(process) or {}).get("WINEPREFIX") == str(self.prefix)
        ]

    def call(self, *command):
        nowhere = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        subprocess.run(command, env=self.env, check=False, **nowhere)


@contextmanager
def running_wine(folder):
    if not (WINDOWS / "ready").exists():
        missing("a Windows Python, which .ci/tools fetches if Wine and micromamba are there")
    wine, server = Wine(folder), program("wineserver")
    try:
        wine.call(server, "--persistent")
        # Wine's services start now, or they would keep the first command's pipes open.
        wine.call(program("wine"), "cmd", "/c", "exit")
        yield wine
    finally:
        wine.call(server, "--kill")
        if wine.driver:
            wine.driver.communicate()
