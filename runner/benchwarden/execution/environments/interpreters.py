"""Finding a Python by its version, name or path."""

import json
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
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


def search_python(
    wanted: str | None, env: Mapping[str, str], launcher: Launcher, modules: Sequence[str] = ()
) -> Python | None:
    """The first Python that fits, and that can import the modules."""
    code = "".join(f"import {each}; " for each in modules) + _DESCRIBE
    for name in _candidates(wanted, env):
        if path := launcher.which(str(Path(name).expanduser()), env):
            with suppress(OSError, ValueError, IndexError):
                answer = launcher.capture([path, "-c", code], env).stdout.splitlines()[-1]
                if (python := Python(path, *json.loads(answer))).fits(wanted):
                    return python
    return None


def find_python(wanted: str | None, env: Mapping[str, str], launcher: Launcher) -> Python:
    if python := search_python(wanted, env, launcher):
        return python
    raise PlatformError(
        f"the test asks for Python {wanted}, which is not on PATH. "
        "Install it, or load it in the platform's 'setup'."
    )


def _candidates(wanted: str | None, env: Mapping[str, str]) -> Iterator[str]:
    """benchwarden's own Python comes first, unless `wanted` is a name or a path."""
    if wanted and not is_version(wanted):
        yield wanted
        return
    series = ".".join((wanted or "").split(".")[:2])
    yield from (sys.executable, f"python{series}", "python3", "python")
    # pyenv's commands on PATH start only the versions that are active.
    pyenv = Path(env.get("PYENV_ROOT") or f"{env.get('HOME', '')}/.pyenv")
    yield from map(str, sorted(pyenv.glob(f"versions/{series}.*/bin/python"), reverse=True))
