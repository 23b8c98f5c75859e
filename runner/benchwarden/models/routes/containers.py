"""A model's image, pulled and started with Docker, Podman or Apptainer."""

import os
import re
import shlex
import shutil
import socket
import tempfile
import threading
from contextlib import ExitStack
from pathlib import Path
from typing import get_args

from benchwarden.definitions.model.request import Engine
from benchwarden.errors import PlatformError
from benchwarden.execution.worker.container import APPTAINER, DOCKER, PODMAN
from benchwarden.execution.worker.disk import remove, scratch_folder, tail
from benchwarden.execution.worker.launcher import Launcher
from benchwarden.execution.worker.sandbox import INSIDE
from benchwarden.models.log import current_secrets, say
from benchwarden.models.package.files import disk_usage
from benchwarden.models.process import CallResult, call
from benchwarden.models.request import LoadedRequest

_SHORT_LIMIT = 120
"""The most seconds for a command that downloads nothing."""
_ENGINE_FAILED = 255
"""The exit code of Apptainer when it fails itself."""
_AS_UNDER_DOCKER = (
    *("--contain", "--no-mount=home,cwd,hostfs", "--home=/root", "--writable"),
    *("--cleanenv", "--no-eval"),
)
"""With these, Apptainer shows none of this machine's files or variables."""
_FORWARDED = re.compile(
    r"(?i)^(APPTAINER|SINGULARITY)(ENV_|_(BIND|MOUNT|OVERLAY|WRITABLE))|_proxy$"
)
"""Apptainer would still pass these variables on, or mount what they name."""
_PEAK = "cat /sys/fs/cgroup/memory.peak || cat /sys/fs/cgroup/memory/memory.max_usage_in_bytes"


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def _passed_on(request: LoadedRequest) -> dict[str, str]:
    """The variables that the user named, except those that an image must set itself."""
    names = (name for name in request.variables if name not in ("PATH", "HOME"))
    return {name: os.environ[name] for name in names if name in os.environ}


def _not_pulled(image: str, ran: CallResult) -> PlatformError:
    return PlatformError(
        f"{image} could not be pulled, so it has no verdict. "
        f"Check the image, the version and the network. The engine gave {ran}"
    )


class _Docker:
    """Docker or Podman, which take the same commands."""

    def __init__(self, request: LoadedRequest, engine: str, image: str, clean_up: ExitStack):
        self._request = request
        self._engine = engine
        self._clean_up = clean_up
        self._name = f"benchwarden-{os.urandom(6).hex()}"
        registry = image.partition("/")[0] if "/" in image else ""
        has_registry = registry == "localhost" or "." in registry or ":" in registry
        # Podman would ask which registry is meant.
        self._image = image if has_registry or engine == DOCKER else f"docker.io/{image}"

    def pull(self) -> int:
        """Return the image's size in bytes."""
        digests = self._inspect("{{len .RepoDigests}}")
        # An image that was built here has no digest of a registry, and a pull would replace it.
        if digests == "0":
            say(f"{self._image} was built here, so it is used and not pulled")
        else:
            self._pull()
        if self._request.remove and digests.isdecimal():
            say(f"{self._image} was here before, so it will not be removed")
        elif self._request.remove:
            self._clean_up.callback(self._call, "rmi", self._image)
        size = self._inspect("{{.Size}}")
        return int(size) if size.isdecimal() else 0

    def start(self) -> int:
        """Return the port on 127.0.0.1 at which the container will answer."""
        port = _free_port()
        ports = f"127.0.0.1:{port}:{self._request.hub.sources.port}"
        self._clean_up.callback(self._call, "rm", "--force", self._name)
        options = [f"--env={name}" for name in _passed_on(self._request)]
        # Podman would pass the proxies, with their passwords, to the container.
        if self._engine == PODMAN:
            options.append("--http-proxy=false")
        options += ["--name", self._name, "--publish", ports]
        ran = self._call("run", "--detach", *options, self._image)
        if ran.problem:
            raise PlatformError(f"{self._engine} could not start {self._image}: {ran}")
        return port

    def is_running(self) -> bool:
        state = self._call("container", "inspect", "--format", "{{.State.Running}}", self._name)
        return state.last_line == "true"

    def log(self) -> str:
        return self._call("logs", "--tail", "30", self._name).log

    def peak_bytes(self) -> int | None:
        peak = self._call("exec", self._name, "sh", "-c", _PEAK).last_line
        return int(peak) if peak.isdecimal() else None

    def _pull(self) -> None:
        say(f"Pulling {self._image}")
        pulled = call(self._request, [self._engine, "pull", self._image], self._request.setup_limit)
        if not self._inspect("{{.Size}}").isdecimal():
            raise _not_pulled(self._image, pulled)
        if pulled.problem:
            say(f"It could not be pulled, so the {self._image} that is here is used")

    def _inspect(self, template: str) -> str:
        return self._call("image", "inspect", "--format", template, self._image).last_line

    def _call(self, *arguments: str) -> CallResult:
        return call(self._request, [self._engine, *arguments], _SHORT_LIMIT)


class _Apptainer:
    """It unpacks the image into a folder, which is the user's own to read and write.

    In an image file, only root may read /root, where Ersilia's images have the model.
    """

    def __init__(self, request: LoadedRequest, image: str, scratch: Path, clean_up: ExitStack):
        self._request = request
        self._image = image
        self._clean_up = clean_up
        # It is not in `scratch`, which the model's own run.sh may write.
        self._folder = scratch_folder(str(scratch.parent))
        clean_up.callback(remove, self._folder)
        self._root, self._log = self._folder / "image", self._folder / "server.log"
        self._waiter = threading.Thread()
        self._status = 0

    def pull(self) -> int:
        say(f"Pulling {self._image}")
        options = ["--sandbox", "--fix-perms"]
        # Its cache is in the home folder, which a sandbox keeps in memory.
        options += ["--disable-cache"] if self._request.remove or INSIDE in os.environ else []
        pull = [APPTAINER, "build", *options, str(self._root), f"docker://{self._image}"]
        if (ran := call(self._request, pull, self._request.setup_limit)).problem:
            raise _not_pulled(self._image, ran)
        return disk_usage(self._root)

    def start(self) -> int:
        port, serve = _free_port(), self._request.hub.sources.serve
        serve = serve.replace("{id}", self._request.id).replace("{port}", str(port))
        options = [*_AS_UNDER_DOCKER, "--workdir", tempfile.mkdtemp(dir=self._folder)]
        # Otherwise the image's code would have all of root's rights on this machine.
        options += [] if os.getuid() else ["--userns"]
        # A sandbox hides other processes already, and may not allow another /proc.
        options += [] if INSIDE in os.environ else ["--pid", "--ipc"]
        env = {name: to for name, to in os.environ.items() if not _FORWARDED.search(name)}
        env |= {f"APPTAINERENV_{name}": to for name, to in _passed_on(self._request).items()}
        launcher = Launcher([APPTAINER, "--silent", "exec", *options, str(self._root)])
        with self._log.open("wb") as log:
            tree = launcher.start(shlex.split(serve), self._folder, env, log, log)

        def wait() -> None:
            self._status = tree.wait().status

        self._waiter = threading.Thread(target=wait, daemon=True)
        self._waiter.start()
        self._clean_up.callback(self._waiter.join)
        self._clean_up.callback(tree.kill)
        return port

    def is_running(self) -> bool:
        if self._waiter.is_alive():
            return True
        if self._status == _ENGINE_FAILED:
            raise PlatformError(f"apptainer could not start {self._image}: {self.log()}")
        return False

    def log(self) -> str:
        with self._log.open("rb") as log:
            return tail(log, current_secrets())

    def peak_bytes(self) -> int | None:
        return None


Container = _Docker | _Apptainer


def container_for(request: LoadedRequest, scratch: Path, clean_up: ExitStack) -> Container:
    """Use the first engine that works on this machine."""
    image = f"{request.hub.sources.image.replace('{id}', request.id)}:{request.version or 'latest'}"
    problems = []
    for engine in [request.engine] if request.engine else get_args(Engine):
        if not shutil.which(engine):
            problems.append(f"{engine} is not on PATH")
        elif engine == APPTAINER:
            return _Apptainer(request, image, scratch, clean_up)
        elif (ran := call(request, [engine, "info"], _SHORT_LIMIT)).problem:
            problems.append(f"{engine} does not answer ({ran.last_line or ran.problem})")
        else:
            return _Docker(request, engine, image, clean_up)
    raise PlatformError(
        f"no container engine can run {image}: {'; '.join(problems)}. Start or install one."
    )
