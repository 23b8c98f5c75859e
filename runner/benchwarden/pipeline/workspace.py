"""Everything that a test's commands need: folders, data, an environment and a build."""

import os
import re
import sys
from functools import cached_property
from pathlib import Path

from benchwarden.definitions.command import Parameters, parse_command
from benchwarden.definitions.definition import Definition
from benchwarden.definitions.scripts import Stage
from benchwarden.errors import PlatformError
from benchwarden.execution.environments import Python, isolated, provide_python
from benchwarden.execution.steps import Steps
from benchwarden.execution.variables import allowed_variables, download_variables, thread_counts
from benchwarden.execution.worker import OUTPUT, Conditions, SampleKey, Task, shell
from benchwarden.pipeline.ledger import Planned
from benchwarden.pipeline.progress import Progress
from benchwarden.pipeline.settings import RunContext
from benchwarden.result.state import State


class Workspace:
    """One test's folder in the run's state. Nothing is installed or built before `prepare`."""

    def __init__(self, test: Definition, run: RunContext):
        self.test = test
        self.run = run
        self.folder = folder = run.folder / "tests" / _folder(test.name)
        self.journal = folder / "journal"
        self.work = folder / "work"
        self.kept = folder / "kept"
        self.figures = folder / "figures"
        self.logs = folder / "logs"
        self.steps = Steps(self.logs)
        self.python: Python | None = None
        self.env: dict[str, str] = {}
        self.work.mkdir(parents=True, exist_ok=True)

    def prepare(self, progress: Progress) -> None:
        if self.python:
            return
        test, run = self.test, self.run
        for name, path in self.data.items():
            if not path.exists():
                raise PlatformError(f"the data '{name}' is not at {path} on this machine.")
        env = allowed_variables(run.platform.env | test.keys.env, run.platform.setup)
        if test.requirements or test.keys.install:
            progress.step(test.name, "preparing its environment")
        self.python = provide_python(test, run.source, run.state / "environments", env, self.steps)
        self.env = _with_python(env, self.python, test)
        if test.keys.build and not test.replaces(Stage.BUILD):
            self._build(test.keys.build, progress)

    def _build(self, build: str, progress: Progress) -> None:
        run = self.run
        command = parse_command(build).fill(self.values | {"cpus": str(run.settings.jobs)})
        # Tests share one tree, so another build in between may have undone this one.
        if run.builds[-1:] != [command]:
            progress.step(self.test.name, "building")
            run.builds.clear()
            env = download_variables() | self.env
            self.steps.run("build", shell(command, env), run.source.root, env, State.BUILD_FAILED)
            run.builds.append(command)

    @cached_property
    def data(self) -> dict[str, Path]:
        given = self.run.platform.data
        paths = {
            name: expand(given[name].replace("{version}", wanted.version), self.run.source.root)
            for name, wanted in self.test.keys.data.items()
            if name in given
        }
        return paths | {n: p for n, p in self.run.settings.data.items() if n in self.test.keys.data}

    @property
    def values(self) -> dict[str, str]:
        """The placeholders that are the same for all samples."""
        return {
            "source": str(self.run.source.root),
            "test": str(self.test.folder),
            "work": str(self.work),
            "python": str(self.python.path if self.python else "python"),
            "cpus": str(self.test.keys.resources.cpus),
        } | {f"data.{name}": str(path) for name, path in self.data.items()}

    def conditions(self, attempt: int) -> Conditions:
        needs = self.test.keys.resources
        own = self.run.platform.env | self.test.keys.env
        threads = {n: v for n, v in thread_counts(needs.cpus).items() if n not in own}
        return Conditions(
            env=self.env | threads,
            cpus=needs.cpus * needs.ranks,
            gpus=needs.gpus,
            memory=needs.memory,
            time_limit=needs.time,
            keep=self.test.keys.keep,
            attempt=attempt,
        )

    def task(self, key: SampleKey, planned: Planned) -> Task:
        seed, template = planned.seed, parse_command(planned.command)
        ranks = self.test.keys.resources.ranks
        checkpoint = f"{self.folder}/checkpoints/{seed}"
        values: Parameters = {
            **self.test.parameters(key.variant, key.target),
            **self.values,
            "variant": key.variant,
            "target": key.target,
            "sample": str(key.number),
            "seed": str(seed),
            "checkpoint": checkpoint,
            "launcher": ["mpiexec", "-n", str(ranks)] if ranks > 1 else [],
            "output": OUTPUT,
        }
        filled = template.fill(values)
        keep_in = (
            f"{self.kept}/{_folder(key.variant)}/{_folder(key.target)}/{key.draw}-{key.number}"
        )
        return Task(
            key, seed, filled, keep_in, checkpoint if "checkpoint" in template.names else None
        )


def expand(path: str, root: Path) -> Path:
    """A path from the settings, which may hold ~ and $VARIABLES."""
    return root / Path(os.path.expandvars(path)).expanduser()


def _with_python(env: dict[str, str], python: Python, test: Definition) -> dict[str, str]:
    if not python.chosen:
        # Last, for machines that have no `python` at all.
        return env | {"PATH": f"{env['PATH']}{os.pathsep}{Path(sys.executable).parent}"}
    own = {name: env[name] for name in test.keys.env if name in env}
    return isolated(env) | own | {"PATH": f"{python.path.parent}{os.pathsep}{env['PATH']}"}


def _folder(name: str) -> str:
    """A name that is safe as one folder, and still differs from all others."""
    return re.sub(r"^\.|[/%]", lambda match: f"%{ord(match[0]):02X}", name)
