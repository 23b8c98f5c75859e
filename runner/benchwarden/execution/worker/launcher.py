"""The one way in which a user's process starts."""

from __future__ import annotations

import os
import shutil
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

from benchwarden.execution.worker.container import Container, Invocation
from benchwarden.execution.worker.sandbox import INSIDE, ConfinedSpawner, Sandbox
from benchwarden.execution.worker.system import ProcessTree
from benchwarden.execution.worker.watchdog import Watchdog


@dataclass(frozen=True)
class Launcher:
    """Starts commands inside a wrapper, such as a container. A job file carries it to a node."""

    prefix: Sequence[str] = ()
    """The words before each command."""
    variables: Mapping[str, str] = field(default_factory=dict)
    """Each command gets these on top of its own."""
    container: Container | None = None
    """The test's own. It is entered after the prefix."""
    sandbox: Sandbox | None = None
    """It goes around all wrappers, since those may run a commit's code."""

    @classmethod
    def on_this_node(cls, stored: dict[str, Any]) -> Launcher:
        sandbox = stored["sandbox"] and Sandbox(**stored["sandbox"]).on_this_node()
        container = stored["container"] and Container(**stored["container"])
        return replace(cls(**stored), sandbox=sandbox, container=container)

    def allowing(
        self,
        readable: Iterable[Path | str] = (),
        writable: Iterable[Path | str] = (),
        network: bool = False,
    ) -> Launcher:
        """This launcher with more that its commands may reach, if they are in a sandbox."""
        wider = self.sandbox and self.sandbox.allowing(readable, writable, network)
        return replace(self, sandbox=wider)

    def wrapped(
        self, prefix: Sequence[str] = (), variables: Mapping[str, str] | None = None
    ) -> Launcher:
        """This launcher with another wrapper around it."""
        more = {**self.variables, **(variables or {})}
        return replace(self, prefix=[*prefix, *self.prefix], variables=more)

    def entering(self, container: Container | None) -> Launcher:
        return replace(self, container=container)

    def for_samples(self, scratch: Path, memory: int | None) -> Launcher:
        """This launcher for a worker, with its scratch folder and its limit of memory."""
        own = self.container and replace(self.container.mounting([scratch]), memory=memory)
        return self.entering(own)

    def which(self, name: str, env: Mapping[str, str]) -> str | None:
        """The full path of a program, which may exist only inside the environment or sandbox."""
        if not (self.container or self.sandbox):
            found = shutil.which(name, path=env["PATH"])
            return found and str(Path(found).absolute())
        answer = self.capture(["sh", "-c", 'command -v "$0"', name], env)
        return None if answer.returncode else os.fsdecode(answer.stdout).strip()

    def start(
        self,
        arguments: Sequence[str],
        cwd: Path | str,
        env: Mapping[str, str],
        stdout: IO[bytes],
        stderr: IO[bytes],
        entered: ConfinedSpawner | None = None,
    ) -> ProcessTree:
        """Start a command that can be ended together with all that it starts.

        It gets a new sandbox, if any, unless the caller has `entered` one.
        """
        call = Invocation(list(arguments), {**env, **self.variables})
        if self.sandbox:
            entered, call.env[INSIDE] = entered or ConfinedSpawner(self.sandbox), "1"
        if self.container:
            call = self.container.invocation(arguments, cwd, call.env, bool(self.sandbox))
        command = [*self.prefix, *call.arguments]
        return ProcessTree(command, cwd, call.env, stdout, stderr, entered, call.after_kill)

    def capture(
        self,
        arguments: Sequence[str],
        env: Mapping[str, str],
        cwd: Path | str = "/",
        timeout: float | None = None,
    ) -> subprocess.CompletedProcess[bytes]:
        """Run a short command, such as a question to an interpreter, and return its output."""
        with TemporaryFile() as stdout, TemporaryFile() as stderr, closing(Watchdog()) as watchdog:
            tree = self.start(arguments, cwd, env, stdout, stderr)
            ending, is_overdue = watchdog.wait(tree, timeout)
            if is_overdue:
                raise subprocess.TimeoutExpired(arguments, timeout or 0)
            stdout.seek(0)
            stderr.seek(0)
            return subprocess.CompletedProcess(
                arguments, ending.status, stdout.read(), stderr.read()
            )
