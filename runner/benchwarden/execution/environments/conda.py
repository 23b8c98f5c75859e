"""`environment.yml`, for micromamba, conda or mamba."""

import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from benchwarden.errors import UserError
from benchwarden.execution.environments.kind import Environment, EnvironmentKind, Installer
from benchwarden.execution.environments.packages import conda_packages
from benchwarden.execution.environments.requirements import (
    PipCall,
    Requirements,
    flattened,
    line_words,
    value_at,
)
from benchwarden.execution.environments.venvs import on_path
from benchwarden.tables.text import read_text

ACTIVATION_FILE = "activate.sh"
NO_ACTIVE_ENVIRONMENT = {"CONDA_SHLVL": "0", "CONDA_PREFIX": ""}
"""With these, a tool's activation does not first leave the environment of the user's shell."""
ALWAYS_YES = {"CONDA_ALWAYS_YES": "true", "MAMBA_ALWAYS_YES": "true"}
_HOW_TO_GET = "Install it as its manual says (mamba.readthedocs.io), or install conda"
_SETS_PATH = re.compile(r"(?m)^export PATH=.*$")


class Conda(EnvironmentKind):
    needs_posix = True

    def __init__(self, file: Path, root: Path):
        self._file = file
        content: Any = None
        # The tool gives the better message for a file that it cannot read.
        with suppress(UserError, OSError, yaml.YAMLError):
            content = yaml.load(read_text(file), yaml.BaseLoader)
        listed = value_at(content, "dependencies")
        self._is_readable = isinstance(listed, list)
        listed = listed if self._is_readable else []
        self._specs = [each for each in listed if value_at(each, "pip") is None]
        self._rest = {k: v for k in ("channels", "variables") if (v := value_at(content, k))}
        lines = [str(line) for each in listed for line in value_at(each, "pip") or ()]
        words = [word for line in lines for word in line_words(line)]
        self.for_pip = [PipCall(file.parent, words)] if words else []
        of_pip = Requirements(self.for_pip, root)
        self.files = [file, *of_pip.files]
        self._own = {"".join(str(each).split()) for each in self._specs}
        if channels := self._rest.get("channels"):
            self._own.add(f"channels {channels}")  # their order counts
        self._own |= flattened("variables", self._rest.get("variables"))
        self.dependencies = frozenset(self._own | of_pip.dependencies)

    def provide(self, installer: Installer) -> Environment:
        def make(folder: Path) -> None:
            tool = installer.tool(conda_programs(installer.variables.resolve()), _HOW_TO_GET)
            file, prefix = folder / "environment.yml", folder / "env"
            pins = [f"{name}=={version}" for name, version in installer.pins.items()]
            content = self._rest | {"dependencies": self._specs + pins}
            file.write_text(yaml.safe_dump(content), encoding="utf-8")
            given = file if self._is_readable else self._file
            create = [tool, "env", "create", "--prefix", str(prefix), "--file", str(given)]
            installer.run(create, folder, self._file.parent, variables=ALWAYS_YES)
            is_conda = Path(tool).name == "conda"
            activate = ["shell.posix", "activate"] if is_conda else ["shell", "activate", "-sbash"]
            installer.run(
                [tool, *activate, prefix],
                folder,
                variables=NO_ACTIVE_ENVIRONMENT,
                output=folder / ACTIVATION_FILE,
            )

        folder = installer.provide([sorted(self._own), virtual_packages(installer)], make)
        return conda_environment(folder, folder / "env")


def conda_programs(env: Mapping[str, str]) -> list[str]:
    """The programs to try. Where one is only a shell function, a variable holds its path."""
    names = ["micromamba", env.get("MAMBA_EXE"), "conda", "mamba", env.get("CONDA_EXE")]
    return list(filter(None, names))


def virtual_packages(installer: Installer) -> dict[str, str]:
    """The variables that tell the solver what the machine has, such as a version of CUDA."""
    env = installer.variables.resolve()
    return {name: value for name, value in env.items() if name.startswith("CONDA_OVERRIDE_")}


def conda_environment(entry: Path, prefix: Path) -> Environment:
    """The environment at `prefix`, with the tool's stored activation, so no node needs the tool."""
    script = (entry / ACTIVATION_FILE).read_text(encoding="utf-8")
    # The script has the whole PATH of the machine that installed it.
    script = _SETS_PATH.sub(lambda _: on_path(prefix / "bin"), script, count=1)
    python = prefix / "bin" / "python"
    return Environment(
        python=str(python) if python.exists() else None,
        # Unlike a virtual environment, it would import what `pip install --user` has installed.
        activation=f"export PYTHONNOUSERSITE=1\n{script}\n",
        folders=(entry,),
        packages=conda_packages(prefix),
    )
