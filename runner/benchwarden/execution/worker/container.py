"""Running a command in a container, with Apptainer, Podman or Docker."""

from __future__ import annotations

import csv
import io
import os
import re
import secrets
import shlex
import subprocess
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from benchwarden.execution.worker.processes import RUN_MARK

APPTAINER, PODMAN, DOCKER = "apptainer", "podman", "docker"

_VARIABLES = "BENCHWARDEN_VARIABLES"
"""It carries a command's variables, so that none acts on the engine or shows in its arguments."""
_ENTER = f'eval "${_VARIABLES}"; unset {_VARIABLES}; exec '
_BASH_OR_SH = '"$(command -v bash || echo sh)" '
_NAME = re.compile(r"[A-Za-z_]\w*", re.ASCII)
# A sandbox hides the folders that the site's settings mount.
_IN_SANDBOX = ("--userns", "--no-mount=bind-paths,hostfs", "--bind=/etc/hosts")
_HOME = "/home/benchwarden"
_SECONDS_TO_REMOVE = 60


class Invocation(NamedTuple):
    arguments: list[str]
    env: dict[str, str]
    after_kill: Callable[[], None] | None = None
    """It ends what a signal to the command's processes does not."""


@dataclass(frozen=True)
class Container:
    """Each command gets a new one, in which this machine's folders have their usual paths."""

    engine: str
    image: str
    folders: Sequence[str] = ()
    variables: Mapping[str, str] = field(default_factory=dict)
    """Those of the engine, on this machine."""
    has_gpus: bool = False
    memory: int | None = None

    def mounting(self, folders: Iterable[Path | str]) -> Container:
        forms = (os.path.abspath, os.path.realpath)
        paths = {Path(form(each)) for each in (*self.folders, *folders) for form in forms}
        outer = (path for path in paths if paths.isdisjoint(path.parents))
        return replace(self, folders=sorted(map(str, outer)))

    def invocation(
        self, arguments: Sequence[str], cwd: Path | str, env: Mapping[str, str], is_confined: bool
    ) -> Invocation:
        # An image has its bash in another place than this machine, or has only sh.
        is_bash = Path(arguments[0]).name == "bash"
        inside = ["/bin/sh", "-c", f'{_ENTER}{_BASH_OR_SH * is_bash}"$@"', "sh"]
        inside += arguments[is_bash:]
        named = (f"export {n}={shlex.quote(to)}\n" for n, to in env.items() if _NAME.fullmatch(n))
        outside = {**self.variables, **{n: env[n] for n in (RUN_MARK, "TMPDIR") if n in env}}
        folders = self.mounting(filter(None, [env.get("TMPDIR")])).folders
        mounts, folder = list(map(_mount, folders)), str(Path(cwd).absolute())
        if self.engine == APPTAINER:
            options = ["--cleanenv", "--no-eval", f"--pwd={folder}", *self._gpu_options]
            options += _IN_SANDBOX if is_confined else []
            command = [APPTAINER, "--silent", "exec", *options, *mounts, self.image, *inside]
            return Invocation(command, outside | {f"APPTAINERENV_{_VARIABLES}": "".join(named)})
        name = f"benchwarden-{secrets.token_hex(8)}"
        options = [f"--name={name}", f"--workdir={folder}", f"--env={_VARIABLES}", *self._as_a_host]
        command = [self.engine, "run", "--rm", *options, *self._gpu_options, *mounts, self.image]
        given = outside | {_VARIABLES: "".join(named)}
        return Invocation(command + inside, given, partial(self._remove, name))

    @property
    def _as_a_host(self) -> list[str]:
        """With these, a command of Podman or Docker runs much as it would outside."""
        options = ["--entrypoint=", "--pull=never", "--network=host", "--ipc=host"]
        options += ["--security-opt=label=disable", "--log-driver=none"]
        if self.engine == PODMAN:  # its root is the user who calls it
            return [*options, "--user=0:0", "--http-proxy=false"]
        options += [f"--user={os.getuid()}:{os.getgid()}", f"--tmpfs={_HOME}:exec,mode=1777"]
        # Its processes are the daemon's, so the watchdog cannot weigh them.
        limit = [f"--memory={self.memory}", f"--memory-swap={self.memory}"] if self.memory else []
        return [*options, f"--env=HOME={_HOME}", *limit]

    @property
    def _gpu_options(self) -> list[str]:
        if not self.has_gpus:
            return []
        if Path("/dev/kfd").exists():  # AMD's
            return (
                ["--rocm"]
                if self.engine == APPTAINER
                else ["--device=/dev/kfd", "--device=/dev/dri"]
            )
        nvidia = {APPTAINER: "--nv", PODMAN: "--device=nvidia.com/gpu=all", DOCKER: "--gpus=all"}
        return [nvidia[self.engine]]

    def _remove(self, name: str) -> None:
        at_once = ["--time=0"] if self.engine == PODMAN else []
        with suppress(OSError, subprocess.TimeoutExpired):
            subprocess.run(
                [self.engine, "rm", "--force", *at_once, name],
                env=self.variables,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_SECONDS_TO_REMOVE,
                start_new_session=True,
            )


def _mount(folder: str) -> str:
    """All three engines read this option as CSV, so a path may hold commas and colons."""
    fields = ["type=bind", f"source={folder}", f"destination={folder}"]
    csv.writer(line := io.StringIO()).writerow(fields)
    return f"--mount={line.getvalue().rstrip()}"
