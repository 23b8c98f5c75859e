"""The demo's workflow: it runs `benchwarden` locally, and packs the results as the action does."""

import shutil
import signal
import subprocess
import sys
from pathlib import Path

from benchwarden.execution.demo_repository import without_user_settings
from benchwarden.github.action import artifact
from benchwarden.github.job_request import JobRequest
from benchwarden.result.state import State
from benchwarden_app.demo.project import PLATFORM, DemoProject


class DemoJob:
    def __init__(self, project: DemoProject, request: JobRequest, folder: Path):
        self.request, self._folder = request, folder
        self.log = folder / "log"
        folder.mkdir(parents=True)
        own = ["--id", request.id, "--state", f"{folder.parent}/state", "--out", f"{folder}/out"]
        with self.log.open("wb") as log:
            self._process = subprocess.Popen(
                [sys.executable, "-m", "benchwarden", *_arguments(request), *own],
                cwd=project.folder,
                # Temporary files that an interrupt leaves then go with the demo's folder.
                env=without_user_settings() | {"TMPDIR": str(folder.parent)},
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
            tests, code = self.request.tests, self._process.returncode
            job = artifact.JobRecord(
                name="demo", attempt=1, platform=PLATFORM, patterns=tests, tests=tests
            )
            if code not in (state.exit_code for state in State):
                job.problem = self.log.read_text(errors="replace")[-500:]
                job.cause = artifact.StopCause.of_exit_code(code)
            artifact.pack(job, self._folder / "out", packed := file.with_suffix(""))
            shutil.make_archive(str(packed), "zip", packed)
        return file


def _arguments(request: JobRequest) -> list[str]:
    tested = [*request.tests, "--rev", request.head, "--platform", PLATFORM]
    if request.operation == "bisect":
        return ["bisect", *tested, "--good", str(request.base), "--bad", request.head]
    return ["run", *tested, *(["--base", request.base] if request.base else [])]
