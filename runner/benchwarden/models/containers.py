"""A model's image, pulled and started with Docker, Podman or Apptainer."""

import os
import shlex
import shutil
import socket
import threading
from contextlib import ExitStack
from pathlib import Path
from typing import Protocol, get_args

from benchwarden.definitions.model_levels import Engine
from benchwarden.errors import PlatformError
from benchwarden.execution.disk import tail
from benchwarden.execution.posix import ProcessTree
from benchwarden.models.request import Request
from benchwarden.models.shell import Ran, call

_QUICK = 120
"""Seconds for a command that downloads nothing."""
_PEAK = "cat /sys/fs/cgroup/memory.peak || cat /sys/fs/cgroup/memory/memory.max_usage_in_bytes"


class Container(Protocol):
    def pull(self) -> int:
        """Gives the image's size in bytes."""

    def start(self) -> int:
        """Gives the port on 127.0.0.1 at which it will answer."""

    def is_running(self) -> bool: ...

    def log(self) -> str: ...

    def peak_bytes(self) -> int | None: ...


def container_for(request: Request, scratch: Path, clean_up: ExitStack) -> Container:
    """With the first engine that works here."""
    image = f"{request.hub.sources.image.replace('{id}', request.id)}:{request.version or 'latest'}"
    troubles = []
    for engine in [request.engine] if request.engine else get_args(Engine):
        if not shutil.which(engine):
            troubles.append(f"{engine} is not on PATH")
        elif engine == "apptainer":
            return _Apptainer(request, image, scratch, clean_up)
        elif (ran := call(request, [engine, "info"], _QUICK)).problem:
            troubles.append(f"{engine} does not answer ({ran.last_line or ran.problem})")
        else:
            return _Docker(request, engine, image, clean_up)
    raise PlatformError(
        f"no container engine can run {image}: {'; '.join(troubles)}. Start or install one."
    )


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def _not_pulled(image: str, ran: Ran) -> PlatformError:
    return PlatformError(
        f"{image} could not be pulled, so it has no verdict. "
        f"Check the image, the version and the network. The engine gave {ran}"
    )


class _Docker:
    """And Podman, which takes the same commands."""

    def __init__(self, request: Request, engine: str, image: str, clean_up: ExitStack):
        self._request = request
        self._engine = engine
        self._clean_up = clean_up
        self._name = f"benchwarden-{os.urandom(6).hex()}"
        registry = image.partition("/")[0] if "/" in image else ""
        has_registry = registry == "localhost" or "." in registry or ":" in registry
        # Podman would ask which registry is meant.
        self._image = image if has_registry or engine == "docker" else f"docker.io/{image}"

    def pull(self) -> int:
        self._request.tell(f"Pulling {self._image}")
        pulled = call(self._request, [self._engine, "pull", self._image], self._request.setup_limit)
        size = self._call("image", "inspect", "--format", "{{.Size}}", self._image).last_line
        if not size.isdecimal():
            raise _not_pulled(self._image, pulled)
        if pulled.problem:
            self._request.tell(f"It could not be pulled, so the {self._image} that is here is used")
        if self._request.remove:
            self._clean_up.callback(self._call, "rmi", self._image)
        return int(size)

    def start(self) -> int:
        port = _free_port()
        ports = f"127.0.0.1:{port}:{self._request.hub.sources.port}"
        self._clean_up.callback(self._call, "rm", "--force", self._name)
        ran = self._call("run", "--detach", "--name", self._name, "--publish", ports, self._image)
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

    def _call(self, *arguments: str) -> Ran:
        return call(self._request, [self._engine, *arguments], _QUICK)


class _Apptainer:
    def __init__(self, request: Request, image: str, scratch: Path, clean_up: ExitStack):
        self._request = request
        self._image = image
        self._clean_up = clean_up
        self._file = scratch / "image.sif"
        self._log = scratch / "server.log"
        self._waiter = threading.Thread()

    def pull(self) -> int:
        self._request.tell(f"Pulling {self._image}")
        pull = ["apptainer", "pull", str(self._file), f"docker://{self._image}"]
        if (ran := call(self._request, pull, self._request.setup_limit)).problem:
            raise _not_pulled(self._image, ran)
        return self._file.stat().st_size

    def start(self) -> int:
        port, serve = _free_port(), self._request.hub.sources.serve
        serve = serve.replace("{id}", self._request.id).replace("{port}", str(port))
        # Without --no-home, the user's home would hide the image's.
        options = ["--cleanenv", "--no-home", "--writable-tmpfs"]
        command = ["apptainer", "exec", *options, str(self._file), *shlex.split(serve)]
        with self._log.open("wb") as log:
            tree = ProcessTree(command, self._file.parent, os.environ, log, log)
        self._waiter = threading.Thread(target=tree.wait, daemon=True)
        self._waiter.start()
        self._clean_up.callback(self._waiter.join)
        self._clean_up.callback(tree.kill)
        return port

    def is_running(self) -> bool:
        return self._waiter.is_alive()

    def log(self) -> str:
        with self._log.open("rb") as log:
            return tail(log)

    def peak_bytes(self) -> int | None:
        return None
