"""Running a command with a time limit, which also ends the processes that it started."""

import os
import re
import shlex
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from benchwarden.errors import DISK_FULL, PlatformError
from benchwarden.execution.worker.disk import tail
from benchwarden.execution.worker.launcher import Launcher
from benchwarden.execution.worker.processes import Ending
from benchwarden.execution.worker.system import describe_status
from benchwarden.execution.worker.watchdog import Watchdog
from benchwarden.models.log import current_secrets, say
from benchwarden.models.request import LoadedRequest
from benchwarden.words import duration


class CallResult(NamedTuple):
    problem: str | None
    """It is None if the command succeeded."""
    timed_out: bool
    log: str
    """The end of what it printed."""
    ending: Ending

    @property
    def last_line(self) -> str:
        return self.log.strip().rpartition("\n")[2].strip()[:200]

    def __str__(self) -> str:
        """Give the problem, with the line of the log that most likely names its cause."""
        errors = re.findall(r"(?m)^[\w.]*(?:Error|ERROR|error|Exception)\b.*", self.log)
        text = errors[-1][:200] if errors else self.last_line
        return f"{self.problem}. It said: {text.rstrip('.')}." if text else f"{self.problem}."


def call(
    request: LoadedRequest,
    arguments: Sequence[str | Path],
    limit: float,
    cwd: Path | str = "/",
    env: Mapping[str, str] = os.environ,
    shown: str | None = None,
    launcher: Launcher | None = None,
) -> CallResult:
    """With `-v`, `shown` is printed in place of the arguments."""
    words, secrets = list(map(str, arguments)), current_secrets()
    if request.verbose:
        say(f"$ {shown or shlex.join(words)}")
    with tempfile.TemporaryFile(buffering=0) as log, closing(Watchdog()) as watchdog:
        tree = (launcher or Launcher()).start(words, cwd, env, log, log)
        ending, timed_out = watchdog.wait(tree, max(limit, 1e-3))
        text = tail(log, secrets)
        if request.verbose and text:
            cut = max(0, log.tell() - 1024**2)
            start = log.seek(max(0, cut - secrets.longest))
            printed = secrets.mask_bytes(log.read(), skip=cut - start)
            say(printed.decode(errors="replace").rstrip())
    if timed_out:
        return CallResult(f"it did not end within {duration(limit)}", True, text, ending)
    if not ending.status:
        return CallResult(None, False, text, ending)
    for full in map(os.strerror, DISK_FULL):
        if full in text:
            raise PlatformError(f"{full}. Free some space, as with `benchwarden prune`.")
    return CallResult(describe_status(ending.status), False, text, ending)
