"""A process for code that the driver must not run itself: starting it, asking it and ending it.

Requests are pickles. Replies are lines of JSON, since the driver does not trust the process.
"""

import pickle
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import Generic, TypeVar

from pydantic import BaseModel, ValidationError

from benchwarden.execution.worker.system import ServerLink, describe_status
from benchwarden.execution.worker.variables import Variables
from benchwarden.words import printable

# The variables are replaced before numpy reads its thread counts from them.
_BOOTSTRAP = f"""
import os, pickle, sys
{ServerLink.OPEN_CHANNEL}
sys.path[:], variables = pickle.load(channel)
os.environ.clear()
os.environ.update(variables)
pickle.load(channel)(channel).serve()
"""
_LONGEST_REPLY = 2**27
_LONGEST_LINE = 2**20
_LONGEST_SHOWN = 1000
_MOST_LINES = 1000
_SECONDS_TO_EXIT = 3

Reply = TypeVar("Reply", bound=BaseModel)


class ProcessEnded(Exception):
    """The process is gone. The message says how it ended."""


class ServerProcess(Generic[Reply]):
    def __init__(self, variables: Variables, server: type, reply: type[Reply], label: str = ""):
        """The process runs `server(channel).serve()`. With a `label`, its prints are shown."""
        self._reply, self._label = reply, label
        env = variables.resolve()
        self._secrets = variables.secrets(env)
        self._last_line = ""
        self._status = 0
        self._link = ServerLink()
        # A platform's setup may load another Python, whose paths would keep ours from starting.
        at_start = Variables.allowed({}, None, trusted=False).resolve()
        python = [sys.executable, "-B", "-P", "-u", "-c", _BOOTSTRAP]
        command = self._link.command(python, at_start)
        with self._link.their_ends() as (stdout, stderr):
            cwd = "/" if variables.launcher.sandbox else Path.cwd()
            self._tree = variables.launcher.start(command, cwd, at_start, stdout, stderr)
        self._waiter = threading.Thread(target=self._wait, daemon=True)
        self._printer = threading.Thread(target=self._show_prints, daemon=True)
        self._waiter.start()
        self._printer.start()
        self._send((sys.path, env | dict(variables.launcher.variables)))
        self._send(server)

    @property
    def is_alive(self) -> bool:
        return self._waiter.is_alive()

    def ask(self, request: object, seconds: float | None = None) -> Reply:
        """The process is ended if it is silent for `seconds`."""
        self._send(request)
        line = b""
        self._link.set_timeout(seconds)
        try:
            with suppress(ConnectionError):
                line = self._link.replies.readline(_LONGEST_REPLY)
        except TimeoutError:
            self.close(at_once=True)
            raise ProcessEnded("it took too long.") from None
        if not line:
            self.close()
            if "SIGPROF" in describe_status(self._status):
                raise ProcessEnded("it took too long for a file of this size.")
            said = f" Its last output: {self._last_line}" if self._last_line else ""
            raise ProcessEnded(f"{describe_status(self._status)}.{said}")
        try:
            return self._reply.model_validate_json(line)
        except ValidationError:
            raise self.out_of_step() from None

    def out_of_step(self) -> ProcessEnded:
        """End a process whose reply does not fit the request."""
        self.close(at_once=True)
        return ProcessEnded("its reply could not be read.")

    def shown(self, text: str) -> str:
        """Mask text from the process, and only then cut it short."""
        text = self._secrets.mask(text)
        return text if len(text) <= _LONGEST_SHOWN else f"{text[:_LONGEST_SHOWN]}…"

    def close(self, at_once: bool = False) -> None:
        """Unless `at_once`, the process has a moment to flush the files that it opened."""
        try:
            self._link.hang_up()
            self._waiter.join(0 if at_once else _SECONDS_TO_EXIT)
        finally:
            if self.is_alive:
                self._tree.kill()
        self._waiter.join()
        self._printer.join(_SECONDS_TO_EXIT)
        self._link.close()

    def _send(self, request: object) -> None:
        # If the process has ended, the missing reply shows it.
        with suppress(ConnectionError):
            self._link.send(pickle.dumps(request, pickle.HIGHEST_PROTOCOL))

    def _wait(self) -> None:
        self._status = self._tree.wait().status
        self._link.after_exit()

    def _show_prints(self) -> None:
        """Show them on standard error, so that they cannot spoil the output of `--json`."""
        count, is_whole = 0, True
        with suppress(OSError), self._link.prints as prints:
            while piece := prints.readline(_LONGEST_LINE):
                is_start, is_whole = is_whole, len(piece) < _LONGEST_LINE or piece[-1:] == b"\n"
                if is_start and (line := piece.decode(errors="replace").rstrip()):
                    self._last_line, count = self.shown(line), count + 1
                    if self._label and count <= _MOST_LINES + 1:
                        said = self._last_line if count <= _MOST_LINES else "(no more is shown)"
                        # Reading goes on even if the terminal is gone, or the server would block.
                        with suppress(OSError, ValueError):
                            print(printable(f"{self._label}: {said}"), file=sys.stderr)
