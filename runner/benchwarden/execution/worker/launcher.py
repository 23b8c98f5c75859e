"""The one way in which a user's process starts."""

from __future__ import annotations

import os
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO

from benchwarden.execution.worker.posix import ProcessTree


@dataclass(frozen=True)
class Launcher:
    """Starts commands inside a wrapper, such as a container. A job file carries it to a node."""

    prefix: Sequence[str] = ()
    """The words before each command."""
    variables: Mapping[str, str] = field(default_factory=dict)
    """Each command gets these on top of its own."""
    inner: Sequence[str] = ()
    """The words that enter the test's environment. They follow the prefix."""

    def wrapped(
        self, prefix: Sequence[str] = (), variables: Mapping[str, str] | None = None
    ) -> Launcher:
        """This launcher with another wrapper around it."""
        more = {**self.variables, **(variables or {})}
        return replace(self, prefix=[*prefix, *self.prefix], variables=more)

    def entering(self, inner: Sequence[str]) -> Launcher:
        """This launcher for the environment that these words enter, or for none."""
        return replace(self, inner=inner)

    def which(self, name: str, env: Mapping[str, str]) -> str | None:
        """The full path of a program, which may exist only inside the environment."""
        if not self.inner:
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
    ) -> ProcessTree:
        """Start a command that can be ended together with all that it starts."""
        command = [*self.prefix, *self.inner, *arguments]
        return ProcessTree(command, cwd, {**env, **self.variables}, stdout, stderr)

    def capture(
        self,
        arguments: Sequence[str],
        env: Mapping[str, str],
        cwd: Path | str = "/",
        timeout: float | None = None,
    ) -> subprocess.CompletedProcess[bytes]:
        """Run a short command, such as a question to an interpreter, and return its output."""
        return subprocess.run(
            [*self.prefix, *self.inner, *arguments],
            cwd=cwd,
            env={**env, **self.variables},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=timeout,
        )
