"""The demo's workflow: it runs `benchwarden` locally, and packs the results as the action does."""

import shutil
import signal
import subprocess
import sys
from pathlib import Path

from benchwarden.execution.demo_repository import without_user_settings
from benchwarden.github.action import artifact
from benchwarden.github.order import Order
from benchwarden.result.state import State
from benchwarden_app.demo.project import DemoProject


class DemoJob:
    def __init__(self, project: DemoProject, order: Order, folder: Path):
        self.order, self._folder = order, folder
        self.log = folder / "log"
        folder.mkdir(parents=True)
        own = ["--id", order.id, "--state", f"{folder.parent}/state", "--out", f"{folder}/out"]
        with self.log.open("wb") as log:
            self._process = subprocess.Popen(
                [sys.executable, "-m", "benchwarden", *_arguments(order), *own],
                cwd=project.folder,
                env=without_user_settings(),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,  # Ctrl-C then reaches it only once, through `stop`.
            )

    @property
    def has_ended(self) -> bool:
        return self._process.poll() is not None

    def stop(self) -> None:
        self._process.send_signal(signal.SIGINT)
        self._process.wait()

    def archive(self) -> Path:
        if not (file := self._folder / "artifact.zip").exists():
            tests, code = self.order.tests, self._process.returncode
            job = artifact.Job(name="demo", attempt=1, platform="", patterns=tests, tests=tests)
            if code not in (state.exit_code for state in State):
                job.problem = self.log.read_text(errors="replace")[-500:]
                job.cause = artifact.Cause.of_exit_code(code)
            artifact.pack(job, self._folder / "out", packed := file.with_suffix(""))
            shutil.make_archive(str(packed), "zip", packed)
        return file


def _arguments(order: Order) -> list[str]:
    tested = [*order.tests, "--rev", order.head]
    if order.operation == "bisect":
        return ["bisect", *tested, "--good", str(order.base), "--bad", order.head]
    return ["run", *tested, *(["--base", order.base] if order.base else [])]
