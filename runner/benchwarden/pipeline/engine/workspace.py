"""One test's folders in the run's state, and the commands of its samples."""

import shlex
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path

from pydantic import BaseModel, ValidationError

from benchwarden.definitions.command import Parameters, as_text, parse_command
from benchwarden.definitions.definition import Definition
from benchwarden.definitions.environment import is_container
from benchwarden.definitions.schema import Resources
from benchwarden.definitions.workflows import old_outputs
from benchwarden.execution.cache import Entry
from benchwarden.execution.environments.declaration import Declaration
from benchwarden.execution.environments.kind import Environment
from benchwarden.execution.environments.resolutions import Resolution, resolution_of
from benchwarden.execution.source import WorkingTree, digest, moved
from benchwarden.execution.steps import StepRunner
from benchwarden.execution.worker.code_files import is_program
from benchwarden.execution.worker.content_store import ContentStore
from benchwarden.execution.worker.secrets import Secrets
from benchwarden.execution.worker.tasks import (
    COPY,
    OUTPUT,
    BuiltCode,
    SampleKey,
    Task,
    TaskSettings,
)
from benchwarden.execution.worker.variables import Variables, thread_counts
from benchwarden.pipeline.records.journal_state import Planned
from benchwarden.pipeline.runs.fingerprints import key_of, take_fingerprint
from benchwarden.pipeline.runs.folder import case_twins, cell_folder, folder_name
from benchwarden.pipeline.runs.settings import RunContext
from benchwarden.result.fingerprint import Fingerprint
from benchwarden.result.store import write_whole
from benchwarden.tables.formats.array_columns import ArrayReader

_JOB_VARIABLES = (
    *("SLURM_JOBID", "SLURM_JOB_ID", "SLURM_NODELIST", "SLURM_JOB_NODELIST"),
    *("PBS_ENVIRONMENT", "PBS_JOBID", "PBS_NODEFILE", "LSB_JOBID", "LSF_BINDIR", "LSF_ENVDIR"),
    "PE_HOSTFILE",
)
"""By these, mpiexec would turn to the scheduler."""
_MPI_ON_ONE_NODE = f"env -u {' -u '.join(_JOB_VARIABLES)} mpiexec -n {{ranks}}"
_UNPREPARED = "echo '`prepare` failed for this target' >&2; exit 1"


class Prepared(BaseModel):
    """The outcome of preparing a test. It is stored for legs that have nothing left to run."""

    root: Path
    """The project's root in the built code."""
    python: str = "python"
    version: str = ""
    packages: dict[str, str] = {}
    own_packages: list[str] = []
    """Those among the packages that were installed from the repository's code."""
    image: str = ""
    folders: list[Path] = []
    """The cache entries of its environment."""
    downloads: dict[str, Path] = {}
    targets: Path | None = None
    """The cache entry that has the folder which `prepare` made for each target."""

    @property
    def inputs(self) -> list[Path]:
        """The cache entries that samples read, and must leave as they are."""
        downloads = [each.parent for each in self.downloads.values()]
        return [*downloads, self.targets] if self.targets else downloads

    def damaged_download(self) -> str | None:
        for name, place in self.downloads.items():
            if damage := Entry(place.parent).damage():
                return f"{{data.{name}}} did not stay as it was ({damage.reason})"
        return None

    def damaged_input(self) -> str | None:
        if damage := self.targets and Entry(self.targets).damage():
            return f"{{prepared}} did not stay as it was ({damage.reason})"
        return self.damaged_download()


class Workspace:
    def __init__(
        self,
        test: Definition,
        run: RunContext,
        name: str | None = None,
        compared: Callable[[], list[Declaration]] = list,
    ):
        """`name` is the name of the commit run, for any but the head's.

        `compared` gives what the commits that the run compares install.
        """
        self.run, self._compared = run, compared
        self.environment = Environment()
        folder = run.folder.of_test(test.name)
        self.folder = folder = folder / "lanes" / folder_name(name) if name else folder
        self.journal = folder / "journal"
        self.work = folder / "work"
        self.kept = folder / "kept"
        self.held_structures = folder / "structures"
        self.figures = folder / "figures"
        self.logs = folder / "logs"
        self.attachments = folder / "attachments"
        """Files that a plan adds to the result, such as a calibration's cutoffs."""
        self.steps = StepRunner(self.logs, run.folder.mark, run.variables(test))
        if run.cache.head:
            asked = repr([test.keys.environment, test.keys.install, test.keys.python])
            side = digest([run.source.content, self.variables.own, asked])
            self.run = replace(run, cache=replace(run.cache, side=side))
        self.env: dict[str, str] = {}
        """The resolved variables on this machine. It is empty until the test is prepared."""
        test_folder = moved(test.folder, run.project.root, run.source.root)
        self.test = self.as_defined = test.moved(test_folder)
        self.prepared = Prepared(root=run.source.root)
        self.values: dict[str, str] = {}
        """The placeholders that are the same for all samples."""
        # If a power cut damaged the file, it is written again when the test is next prepared.
        with suppress(FileNotFoundError, ValidationError):
            self.prepared = Prepared.model_validate_json((folder / "prepared.json").read_bytes())
        self.use(self.prepared)

    @property
    def variables(self) -> Variables:
        """Every process of the test starts through their launcher."""
        return self.steps.variables

    @variables.setter
    def variables(self, variables: Variables) -> None:
        self.steps.variables = variables

    @property
    def data(self) -> dict[str, Path]:
        return self.prepared.downloads | self.run.data_in_place(self.as_defined)

    def let_read(self, *folders: Path) -> None:
        """Show these folders to all later commands of the test, if it runs in a sandbox."""
        self.variables = self.variables.allowing(folders)

    @cached_property
    def fingerprint(self) -> Fingerprint:
        # A debug run has cut its tests down since the leg began.
        known = None if self.run.settings.debug else self.run.fingerprints.get(self.test.name)
        return known or take_fingerprint(self.as_defined, self.run)

    @property
    def key_of_build(self) -> str:
        """The key of all that a build depends on except the code. Several tests may share it."""
        return key_of(self.fingerprint, "build", "platform", "variables")

    @cached_property
    def declaration(self) -> Declaration:
        return Declaration(self.as_defined, self.run.source)

    @cached_property
    def resolution(self) -> Resolution:
        own = self.declaration
        return (
            Resolution() if own.is_locked else resolution_of(own, self._compared(), self.run.cache)
        )

    def enter(self, environment: Environment) -> None:
        """Run all later commands inside the environment, on the code that is now in use."""
        self.environment = environment
        self.variables = environment.around(self.variables, self.prepared.root)
        self.env = self.variables.resolve()

    @property
    def secrets(self) -> Secrets:
        return self.variables.secrets(self.env)

    @cached_property
    def all_secrets(self) -> Secrets:
        """The samples' secrets, even in a leg that only judges and so prepares nothing."""
        return self.variables.secrets(self.env or self.variables.resolve())

    @property
    def arrays(self) -> ArrayReader:
        return partial(self.run.arrays, secrets=lambda: self.all_secrets)

    def use(self, prepared: Prepared) -> None:
        self.prepared = prepared
        built = self.run.cache.entry_of(prepared.root)
        self.let_read(self.work, *prepared.inputs, *([built.path] if built else []))
        folder = moved(self.as_defined.folder, self.run.source.root, prepared.root)
        self.test = self.as_defined.moved(folder)
        self.values = {
            "source": prepared.root.as_posix(),
            "test": self.test.folder.as_posix(),
            "work": self.work.as_posix(),
            "python": Path(prepared.python).as_posix(),
            "cpus": str(self.test.keys.resources.cpus),
        } | {f"data.{name}": path.as_posix() for name, path in self.data.items()}

    def store(self, prepared: Prepared) -> None:
        self.use(prepared)
        write_whole(self.folder / "prepared.json", prepared.model_dump_json())

    def task_settings(
        self, attempt: int, needs: Resources | None = None, writable: Path | None = None
    ) -> TaskSettings:
        """Those of samples, unless the tasks have other `needs` and another folder than `work`."""
        needs = needs or self.test.keys.resources
        # A model's sample downloads and installs the model.
        variables = self.variables.allowing(
            writable=[writable or self.work], network=bool(self.test.keys.model)
        )
        ranks = 1 if self._has_one_node else needs.ranks
        return TaskSettings(
            variables=replace(variables, own=thread_counts(needs.cpus) | variables.own),
            cpus=needs.cpus * needs.ranks // ranks,
            ranks=ranks,
            gpus=needs.gpus,
            memory=needs.memory,
            time_limit=needs.time,
            keep=self.test.keys.keep,
            attempt=attempt,
            repository=self._repository(),
            exclusive=needs.exclusive,
            is_suite=self.test.keys.read.is_suite,
            files=[] if writable else list(self.test.keys.files),
            store=self.content_store,
            held_structures=str(self.held_structures),
        )

    @property
    def content_store(self) -> ContentStore:
        return ContentStore(str(self.run.cache.state), str(self.run.folder.path))

    @property
    def built_folders(self) -> list[Path]:
        """What a build may write. One that is shared with other tests has no use for `work`."""
        entry = self.run.cache.entry_of(self.prepared.root)
        if not entry:
            return []
        return [entry.path, self.work] if entry.path.parent == self.folder else [entry.path]

    @property
    def old_outputs(self) -> list[str]:
        """The outputs of its workflow that came with the code, and not from the build."""
        source, built = self.run.source, self.prepared.root
        if self.test.keys.workdir != "source":
            return []
        files = [file.relative_to(source.root).as_posix() for file in source.files(source.root)]
        return [
            name
            for name in old_outputs(self.test.keys.command or "", source.root, files)
            if not is_program(name) and not _is_newer(built / name, source.root / name)
        ]

    def task(self, key: SampleKey, planned: Planned, copy: str | None = None) -> Task:
        """`copy` is the project in the sample's own copy, if not the worker's."""
        seed, template = planned.seed, parse_command(planned.command)
        checkpoint = f"{self.folder.as_posix()}/checkpoints/{seed}"
        prepared = self.prepared.targets and prepared_in(self.prepared.targets, key.target)
        if prepared and self.test.may_stay_unprepared(key.target) and not prepared.is_dir():
            return Task(key, seed, _UNPREPARED, self.kept_in(key), None)
        values: Parameters = {
            **self.test.parameters(key.variant, key.target),
            **self.values,
            **self._in_copy(copy),
            "variant": key.variant,
            "target": key.target,
            "sample": str(key.number),
            "seed": str(seed),
            "checkpoint": checkpoint,
            "launcher": self._launcher(self.test.keys.resources),
            "output": OUTPUT,
            **({"prepared": prepared.as_posix()} if prepared else {}),
        }
        own = checkpoint if "checkpoint" in template.names else None
        file = self.test.keys.read.file_pattern(values)
        keys = self.test.keys.structures
        structure = (
            keys.file_pattern(lambda n: as_text(values.get(n, "")) or None) if keys else None
        )
        command, kept = template.fill(values), self.kept_in(key)
        return Task(key, seed, command, kept, own, file=file, structure=structure)

    def prepare_command(self, target: str, folder: Path | None = None) -> str:
        """A target's seed is always the same, so that two commits differ only by their code."""
        needs = self.test.prepare_resources
        values: Parameters = {
            **self.test.targets[target],
            **self.values,
            "target": target,
            "seed": str(int(digest(target), 16) % (2**31 - 1) + 1),
            "cpus": str(needs.cpus),
            "launcher": self._launcher(needs),
            **({"prepared": folder.as_posix()} if folder else {}),
        }
        return parse_command(self.test.keys.prepare or "").fill(values)

    def portable_command(self, key: SampleKey, planned: Planned) -> str:
        """The command in a form that can be pasted, without the worker's temporary paths."""
        command = self.task(key, planned, copy=".").command.replace(OUTPUT, "output.txt")
        return self._copy_commands + command

    @cached_property
    def _copy_commands(self) -> str:
        if self.test.keys.workdir != "source":
            return ""
        tree, project = self._places()
        steps = ['cd "$(mktemp -d)"', f"cp -pPR {shlex.quote(f'{tree.as_posix()}/.')} ."]
        if project != ".":
            steps.append(shlex.join(["cd", project]))
        if old := self.old_outputs:
            steps.append(shlex.join(["rm", *old]))
        if linked_folders := [name for name in old if (self.prepared.root / name).is_dir()]:
            steps.append(shlex.join(["mkdir", *linked_folders]))
        return f"{' && '.join(steps)}\n"

    def _places(self) -> tuple[Path, str]:
        """The top of the built repository, and the project's path from there."""
        source = self.run.source
        project, root = source.root.relative_to(source.top), self.prepared.root
        return (root, *root.parents)[len(project.parts)], project.as_posix()

    def _in_copy(self, copy: str | None) -> dict[str, str]:
        if self.test.keys.workdir != "source":
            return {}
        root, folder = self.prepared.root, self.test.folder
        copy = copy or Path(COPY, self._places()[1]).as_posix()
        inner = folder.relative_to(root) if folder.is_relative_to(root) else None
        return {
            "source": copy,
            "test": f"{copy}/{inner.as_posix()}" if inner else folder.as_posix(),
        }

    def _repository(self) -> BuiltCode | None:
        """The built code, or None if the samples cannot reach it."""
        source, keys = self.run.source, self.test.keys
        is_copied = keys.workdir == "source"
        is_named = parse_command(self.test.commands).names & {"source", "test"}
        if not (is_copied or is_named or self.test.scripts):
            return None
        tree, project = self._places()
        unwatched = [*self.data.values(), Path(self.env.get("TMPDIR", "/tmp"))]
        unwatched += source.unwatched if isinstance(source, WorkingTree) else []
        # Ranks on other nodes do not see this node's scratch folder.
        is_spread = keys.resources.ranks > 1 and not self.run.backend.uses_this_machine
        return BuiltCode(
            tree=str(tree),
            project=project,
            is_working_tree=isinstance(source, WorkingTree),
            unwatched=[p.relative_to(tree).as_posix() for p in unwatched if p.is_relative_to(tree)],
            is_copied=is_copied,
            old_outputs=self.old_outputs,
            copies_in=str(self.folder) if is_spread else None,
        )

    def kept_in(self, key: SampleKey) -> str:
        cell = f"{cell_folder(key.variant, self._twins)}/{cell_folder(key.target, self._twins)}"
        return f"{self.kept}/{cell}/{key.draw}-{key.number}"

    @cached_property
    def _twins(self) -> set[str]:
        return case_twins(self.test.variants) | case_twins(self.test.targets)

    @property
    def _has_one_node(self) -> bool:
        """Whether a job starts all ranks by itself, since the scheduler cannot be reached."""
        is_apart = self.run.sandbox or is_container(self.test.keys.environment)
        return bool(is_apart) and not self.run.backend.uses_this_machine

    def _launcher(self, needs: Resources) -> list[str]:
        if needs.ranks == 1:
            return []
        usual = self.run.platform.launcher or self.run.backend.mpi_launcher
        words = parse_command(_MPI_ON_ONE_NODE if self._has_one_node else usual)
        return shlex.split(words.fill({"ranks": str(needs.ranks), "cpus": str(needs.cpus)}))


def prepared_in(entry: Path, target: str) -> Path:
    """A target's folder. The checksum keeps `CO` and `Co` apart where case does not count."""
    return entry / f"{folder_name(target)[:50]}-{digest(target)[:8]}"


def _is_newer(file: Path, other: Path) -> bool:
    return file.exists() and other.exists() and file.stat().st_mtime > other.stat().st_mtime
