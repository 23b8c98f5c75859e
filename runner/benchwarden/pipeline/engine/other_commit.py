"""A commit other than the head: its settings, and its own version of the test."""

from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from benchwarden.definitions.catalog import is_test_file, list_tests
from benchwarden.definitions.definition import Definition
from benchwarden.definitions.environment import environment_file
from benchwarden.definitions.loader import read_definition
from benchwarden.definitions.schema import INHERITED
from benchwarden.definitions.values import Variables
from benchwarden.errors import UserError
from benchwarden.execution.environments.declaration import Declaration
from benchwarden.execution.snapshots import snapshot_of
from benchwarden.execution.source import Snapshot, checksums
from benchwarden.pipeline.engine.workspace import Workspace
from benchwarden.pipeline.runs.planned_run import other_project
from benchwarden.pipeline.runs.settings import RunContext

_OF_OWN_COMMAND = ("command", "workdir", "prepare", "prepare_resources", "read")


def files_at(snapshot: Snapshot, place: Path) -> dict[str, str]:
    """The checksums of the test directory's files in a commit."""
    folder = snapshot.root / place
    return checksums(snapshot, folder) if folder.is_dir() else {}


def place_of(head: Workspace) -> Path | None:
    """The test directory relative to the project's root, or None if it lies outside."""
    folder, root = head.as_defined.folder, head.run.source.root
    return folder.relative_to(root) if folder.is_relative_to(root) else None


def swapped_data(head: Definition, base: Definition) -> list[str]:
    """The names under which the head's test has other data than the base's."""
    new = dict(head.keys.data)
    if f"data.{head.keys.references}" not in head.commands:  # references shape no sample
        new.pop(head.keys.references or "", None)
    return [
        name for name, old in base.keys.data.items() if old.content != new.get(name, old).content
    ]


def _names_in(folder: Path, declaration: Declaration) -> set[str]:
    """The files below a folder that say what is installed."""
    files = (file.parent.resolve() / file.name for file in declaration.files)
    folder = folder.resolve()
    return {file.relative_to(folder).as_posix() for file in files if file.is_relative_to(folder)}


def _declared(test: Definition, run: RunContext, declaration: Declaration) -> set[object]:
    keys, variables = test.keys, (run.platform.env | test.keys.env).items()
    named = keys.environment and str(keys.environment)
    return set(
        filter(None, [keys.build, keys.python, named, *variables, *declaration.dependencies])
    )


class OtherCommit:
    def __init__(self, head: Workspace, commit: str):
        self.head, self.commit = head, commit
        run, test, place = head.run, head.as_defined, place_of(head)
        self.snapshot = snapshot_of(run.checkout, commit, run.cache)
        self.project = other_project(self.snapshot.root, run.project)
        self.folder, self.files = test.folder, run.inputs[test.name]
        if place:
            # The change may have moved the tests' folder.
            self.folder = list_tests(self.project).get(test.name, self.snapshot.root / place)
            self.files = files_at(self.snapshot, self.folder.relative_to(self.snapshot.root))
        self.has_test = any(map(is_test_file, self.files))

    @cached_property
    def test(self) -> Definition | None:
        """Its own version of the test; None if it has none that can be read."""
        return self._read(self.folder) if self.has_test else None

    @cached_property
    def declaration(self) -> Declaration:
        """What the head's test installs on this commit, in the commit's own environment."""
        test = self.in_own_environment
        return Declaration(test.moved(self.folder) if self.test else test, self.snapshot)

    @cached_property
    def own_requirements(self) -> set[str]:
        return _names_in(self.folder, self.declaration) if self.test else set()

    @cached_property
    def requirements(self) -> set[str]:
        """The names of the test's requirements files, in this commit or in the head."""
        of_head = _names_in(self.head.as_defined.folder, self.head.declaration)
        return self.own_requirements | of_head

    @cached_property
    def in_own_environment(self) -> Definition:
        """The head's test with the build, packages and variables that this commit declares."""
        test = self.head.as_defined
        # Without a test of its own, the commit still has its benchwarden.yml.
        own = self.test or self._read(test.folder) or test
        keys = {key: getattr(own.keys, key) for key in INHERITED}
        # A change that first names a file of the repository is judged against that file as it was.
        file = environment_file(test.keys.environment, self.snapshot.root, self.folder)
        if own.keys.environment is None and (
            not test.names_environment or (file and file.is_file())
        ):
            keys["environment"] = test.keys.environment
        if bool(own.keys.model) != bool(test.keys.model):
            return test
        return replace(
            test,
            keys=test.keys.model_copy(update=keys | {"env": self._permitted(own.keys.env)}),
            requirements=own.requirements and test.folder / own.requirements.name,
        )

    @cached_property
    def own_run(self) -> RunContext:
        """The run with the `env` of this commit's benchwarden.yml. The platform stays trusted."""
        run = self.head.run
        env = self._permitted(self.project.settings.env)
        settings = run.project.settings.model_copy(update={"env": env})
        project = replace(run.project, settings=settings)
        of_platform = {"env": project.platform(run.settings.platform).env}
        return replace(run, project=project, platform=run.platform.model_copy(update=of_platform))

    @cached_property
    def has_other_environment(self) -> bool:
        run, test, own = self.head.run, self.head.as_defined, self.in_own_environment
        ours, theirs = run.inputs[test.name], self.files
        return (
            own.keys != test.keys
            or self.own_run.platform.env != run.platform.env
            or self.declaration.contents != self.head.declaration.contents
            or bool(self.test and any(ours.get(n) != theirs.get(n) for n in self.requirements))
        )

    @cached_property
    def has_replaced_environment(self) -> bool:
        """Whether the head changes or drops something that it declares, and not only adds."""
        ours = _declared(self.head.as_defined, self.head.run, self.head.declaration)
        return not _declared(self.in_own_environment, self.own_run, self.declaration) <= ours

    def with_own_command(self) -> Definition | None:
        """The head's targets and metrics, with this commit's commands, data and scripts."""
        old, test = self.test, self.in_own_environment
        if not old:
            return None
        keys = {key: getattr(old.keys, key) for key in _OF_OWN_COMMAND}
        data = {
            name: each
            for name, each in old.keys.data.items()
            if name not in test.keys.data or name in swapped_data(test, old)
        }
        return replace(
            test,
            folder=old.folder,
            keys=test.keys.model_copy(update=keys | {"data": test.keys.data | data}),
            superseded_data=frozenset(data),
            later_targets=frozenset(test.targets.keys() - old.targets.keys()),
            targets={name: old.targets.get(name, given) for name, given in test.targets.items()},
            variants={name: old.variants.get(name, given) for name, given in test.variants.items()},
            scripts=old.scripts,
            requirements=old.requirements,
        )

    def _read(self, folder: Path) -> Definition | None:
        with suppress(UserError):
            test = read_definition(self.project, self.head.as_defined.name, folder)
            return test.on_platform(self.head.run.settings.platform)
        return None

    def _permitted(self, env: Variables) -> Variables:
        """An untrusted change's command gets no variable of the machine that the head lacks."""
        run = self.head.run
        of_head = run.platform.env | self.head.as_defined.keys.env
        passed_on = {name for name, value in of_head.items() if value is None}
        return {
            name: value
            for name, value in env.items()
            if value is not None or run.info.trusted or name in passed_on
        }
