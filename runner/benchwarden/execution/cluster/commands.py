"""Running a scheduler's commands: against which cluster, and with which variables."""

import os
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from subprocess import CalledProcessError
from typing import NamedTuple

from benchwarden.definitions.project import Platform
from benchwarden.errors import PlatformError
from benchwarden.execution.cluster.dialect import CommandFailed, Dialect
from benchwarden.execution.worker.secrets import SECRET_NAME

_USUAL = "PATH HOME USER LOGNAME LD_LIBRARY_PATH KRB5CCNAME"


class Cluster(NamedTuple):
    """Where a job went. It is stored with the job, since a later command's settings may differ."""

    executor: str
    name: str | None
    """Its name, or None for the cluster that the commands reach by default."""
    variables: tuple[tuple[str, str], ...]
    """The dialect's address variables that were set."""
    default: str | None = None
    """The default cluster's name, if known. Login nodes of several clusters may share a disk."""


def submit_variables(dialect: Dialect, platform: Platform) -> dict[str, str]:
    """The submit command's variables. Jobs inherit them, so only listed ones are passed."""
    passed = f"{_USUAL} {dialect.passed_variables}"
    withheld = dialect.withheld_variables(platform)
    return {"PATH": os.defpath} | {
        name: value
        for name, value in os.environ.items()
        if _matches(name, passed) and not (_matches(name, withheld) or SECRET_NAME.search(name))
    }


def query_variables(dialect: Dialect, env: Mapping[str, str], cluster: Cluster) -> dict[str, str]:
    """A copy of `env` with the address of this cluster in place of its own."""
    stored = dict(cluster.variables)
    # The cluster's name goes on the command line.
    result = {name: value for name, value in env.items() if name != "SLURM_CLUSTERS"}
    for name in dialect.address_variables:
        if name not in stored:
            result.pop(name, None)
        # A path may be one that only the submitting machine has.
        elif not stored[name].startswith("/") or os.access(stored[name], os.F_OK):
            result[name] = stored[name]
    return result


def run_command(
    command: Sequence[str], env: Mapping[str, str], seconds: float, script: Path | None = None
) -> str:
    """Return what the command prints. Raises CalledProcessError if it fails or hangs."""
    if not shutil.which(command[0], path=env["PATH"]):
        raise PlatformError(
            f"{command[0]} is not on PATH. Run this on a login node, or use --executor local."
        )
    try:
        ran = subprocess.run(
            command,
            input=script.read_bytes() if script else b"",
            cwd=script.parent if script else "/",
            env=env,
            capture_output=True,
            timeout=seconds,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise CalledProcessError(1, command, f"{command[0]} gave no answer") from None
    if ran.returncode:
        said = " ".join((ran.stderr + ran.stdout).decode(errors="replace").split())
        # A site's own text may come before or after the error.
        shown = said if len(said) <= 1000 else f"{said[:500]} … {said[-500:]}"
        raise CommandFailed(ran, shown)
    return ran.stdout.decode(errors="replace")


def _matches(name: str, patterns: str) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns.split())
