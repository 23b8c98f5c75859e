"""Running a build, an installation or a script, with its output in a log."""

import os
import re
import shlex
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from benchwarden.errors import DISK_FULL, writing
from benchwarden.execution.worker.container import Container
from benchwarden.execution.worker.disk import remove, scratch_folder, tail, temporary_variables
from benchwarden.execution.worker.launcher import Launcher
from benchwarden.execution.worker.processes import RUN_MARK
from benchwarden.execution.worker.system import describe_status
from benchwarden.execution.worker.variables import Variables
from benchwarden.result.model import FailedStep
from benchwarden.result.state import State

_ERROR = re.compile(r"(?i)\berror: (?!subprocess-exited)\S")


class StepFailed(Exception):
    def __init__(self, state: State, step: FailedStep):
        is_full = any(os.strerror(code) in step.log for code in DISK_FULL)
        self.state = State.ERROR if is_full else state
        self.step = step

    @property
    def reason(self) -> str:
        what = {"build": "The build", "environment": "Installing the test's environment"}
        said = _first_error(self.step.log)[:200]
        ending = f" It said: {said}" if said else ""
        cause = self.step.reason.rstrip(".")
        return f"{what.get(self.step.name, self.step.name)} failed: {cause}.{ending}"


class StepRunner:
    """Runs the steps of one test, and keeps their output in its `logs` folder."""

    def __init__(self, logs: Path, run_mark: str, variables: Variables):
        self.variables = variables
        self._run_mark = run_mark
        self.seconds = 0.0
        """The CPU time of the steps so far."""
        self._logs = logs

    def run(
        self,
        name: str,
        arguments: Sequence[str],
        cwd: Path,
        env: Mapping[str, str],
        state: State,
        *,
        readable: Sequence[Path] = (),
        writable: Sequence[Path] = (),
        installs: bool = False,
        container: Container | None = None,
    ) -> None:
        """Raises StepFailed with `state` unless the command succeeds.

        A sandbox also shows it `readable` and `writable`, and has a network if it `installs`.
        `container` is for a step that comes before the test's environment is entered.
        """
        launcher = self.variables.launcher.wrapped(variables={RUN_MARK: self._run_mark})
        launcher = launcher.entering(container or launcher.container)
        with _for_one_step(launcher.allowing(readable, writable, installs), installs) as launcher:
            self._run(launcher, name, arguments, cwd, env, state)

    def _run(
        self,
        launcher: Launcher,
        name: str,
        arguments: Sequence[str],
        cwd: Path,
        env: Mapping[str, str],
        state: State,
    ) -> None:
        self._logs.mkdir(parents=True, exist_ok=True)
        command = self.variables.secrets(env).mask(shlex.join(arguments))
        failed = partial(FailedStep, name=name, command=command)
        # It lies outside the logs, since results copy those and it is not masked yet.
        raw = self._logs.with_name("running-step.log")
        with raw.open("wb", buffering=0) as log:
            try:
                tree = launcher.start(arguments, cwd, env, log, log)
            except OSError as error:
                reason = f"{error.filename or arguments[0]}: {error.strerror}"
                raise StepFailed(state, failed(reason=reason)) from None
        try:
            ending = tree.wait()
        except BaseException:
            tree.kill()
            raise
        finally:
            end = self.keep_log(name, command, raw, env)
        self.seconds += ending.cpu_seconds
        if ending.status:
            reason = describe_status(ending.status)
            reason = launcher.sandbox.explained(reason, end) if launcher.sandbox else reason
            raise StepFailed(state, failed(reason=reason, log=end))

    def keep_log(self, name: str, command: str, raw: Path, env: Mapping[str, str]) -> str:
        """Move what a step printed into its log, with secrets masked. Returns its last lines."""
        if not raw.exists():
            return ""
        secrets = self.variables.secrets(env)
        self._logs.mkdir(parents=True, exist_ok=True)
        path = self._logs / f"{name}.log"
        with writing(path), raw.open("rb") as printed, path.open("ab") as log:
            heading = f"[{time.strftime('%F %T')}] {secrets.mask(command)}\n"
            log.write(heading.encode(errors="replace"))
            secrets.mask_log(printed, log)
            end = tail(printed, secrets)
        raw.unlink()
        return end


@contextmanager
def _for_one_step(launcher: Launcher, installs: bool) -> Iterator[Launcher]:
    """Give a confined step a temporary folder, and afterwards make its files safe to read."""
    if not (sandbox := launcher.sandbox):
        yield launcher
        return
    for folder in sandbox.writable:
        Path(folder).mkdir(parents=True, exist_ok=True)
    temporary = scratch_folder(os.environ.get("TMPDIR"))
    try:
        yield launcher.allowing(writable=[temporary]).wrapped([], temporary_variables(temporary))
    finally:
        sandbox.remove_traps(sandbox.writable, to_write=installs)
        remove(temporary)


def _first_error(log: str) -> str:
    """The first error in a log, or its last line. A compiler's last line names no cause."""
    lines = log.strip().splitlines() or [""]
    return next(filter(_ERROR.search, lines), lines[-1]).strip()
