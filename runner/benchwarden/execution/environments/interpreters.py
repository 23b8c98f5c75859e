"""Finding a Python by its version, name or path."""

import json
import re
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from benchwarden.errors import PlatformError
from benchwarden.execution.worker.launcher import Launcher

_DESCRIBE = (
    "import json, os, site, sys; print(json.dumps(['%d.%d.%d' % sys.version_info[:3], sys.prefix, "
    "os.path.realpath(sys.executable), site.getsitepackages()]))"
)


class Python(NamedTuple):
    path: str
    version: str
    prefix: str
    real_path: str
    site_packages: list[str]

    def fits(self, wanted: str | None) -> bool:
        """Whether it has the version, if `wanted` is one."""
        return not is_version(wanted) or f"{self.version}.".startswith(f"{wanted}.")


def is_version(wanted: str | None) -> bool:
    return bool(re.fullmatch(r"\d+(\.\d+)*", wanted or ""))


def describe_python(name: str, env: Mapping[str, str], launcher: Launcher) -> Python | None:
    if path := launcher.which(str(Path(name).expanduser()), env):
        with suppress(OSError, ValueError, IndexError):
            answer = launcher.capture([path, "-c", _DESCRIBE], env).stdout.splitlines()[-1]
            return Python(path, *json.loads(answer))
    return None


def find_python(wanted: str | None, env: Mapping[str, str], launcher: Launcher) -> Python:
    """benchwarden's own Python comes first, unless `wanted` is a name or a path."""
    series = ".".join((wanted or "").split(".")[:2])
    usual = [sys.executable, f"python{series}", "python3"]
    for name in [wanted] if wanted and not is_version(wanted) else usual:
        if (python := describe_python(name, env, launcher)) and python.fits(wanted):
            return python
    raise PlatformError(
        f"the test asks for Python {wanted}, which is not on PATH. "
        "Install it, or load it in the platform's 'setup'."
    )
