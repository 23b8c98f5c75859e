"""The one way in which a user's process starts."""

from __future__ import annotations

import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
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

    def wrapped(
        self, prefix: Sequence[str] = (), variables: Mapping[str, str] | None = None
    ) -> Launcher:
        """This launcher with another wrapper around it."""
        return Launcher([*prefix, *self.prefix], {**self.variables, **(variables or {})})

    def start(
        self,
        arguments: Sequence[str],
        cwd: Path | str,
        env: Mapping[str, str],
        stdout: IO[bytes],
        stderr: IO[bytes],
    ) -> ProcessTree:
        """Start a command that can be ended together with all that it starts."""
        command = [*self.prefix, *arguments]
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
            [*self.prefix, *arguments],
            cwd=cwd,
            env={**env, **self.variables},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=timeout,
        )
