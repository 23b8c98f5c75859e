"""The repository's `benchwarden.yml`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, NonNegativeInt, PositiveFloat, PositiveInt, StringConstraints

from benchwarden.backends import BACKENDS
from benchwarden.definitions.command import Shell, parse_command
from benchwarden.definitions.environment import EnvironmentKey
from benchwarden.definitions.file_names import refuse_misnamed
from benchwarden.definitions.files.observers import People
from benchwarden.definitions.schema import Resources, TestKeys
from benchwarden.definitions.values import Duration, Rate, ShellLines, Variables, Words
from benchwarden.definitions.yaml_file import Schema, YamlFile, read_yaml
from benchwarden.errors import UserError
from benchwarden.words import suggestion

SETTINGS_FILES = ("benchwarden.yml", ".github/benchwarden.yml")
_DAY = 86400
_AMOUNTS = ("ranks", "cpus", "total_cpus", "gpus", "memory_mb", "memory_mb_per_cpu")
_TRUSTED_DEFAULTS = {
    *("max_cpu_hours", "max_gpu_hours", "sandbox", "sandbox_network", "sandbox_readable")
}

Word = Annotated[str, StringConstraints(pattern=r"^[\w.,@:+/=-]+$")]
CommentSetting = Literal["always", "on_failure", "never"]
ExecutorName: Any = Literal[*BACKENDS]


class _Site(Schema):
    """Settings that the project gives for all platforms, and that each may override."""

    data: dict[str, str] = {}
    env: Variables = {}
    max_cpu_hours: PositiveFloat = 3000
    max_gpu_hours: PositiveFloat | None = None
    sandbox: Literal["untrusted", "always", "never"] = "untrusted"
    sandbox_network: bool = False
    sandbox_readable: Words = []


def _with_known_amounts(text: str) -> str:
    if name := min(parse_command(text).names.difference(_AMOUNTS), default=None):
        raise ValueError(f"cannot use {{{name}}}. {suggestion(name, _AMOUNTS)}")
    return text


_Flags = Annotated[str, AfterValidator(_with_known_amounts)]


class ResourceFlags(Schema):
    """The options by which a site's jobs ask for each resource, where the usual ones do not do."""

    cpus: _Flags | None = None
    gpus: _Flags | None = None
    memory: _Flags | None = None
    exclusive: _Flags | None = None


class Platform(_Site):
    """A place where tests run."""

    runs_on: Words = []
    slots: PositiveInt = 1
    reserved_slots: NonNegativeInt = 1
    monthly_cpu_hours: PositiveFloat | None = None
    executor: ExecutorName = "local"
    setup: ShellLines | None = None
    state: str | None = None
    queue: Word | None = None
    account: Word | None = None
    options: Words = []
    request: ResourceFlags = ResourceFlags()
    launcher: str | None = None
    build_job: Resources | None = None
    max_jobs: PositiveInt = 100
    job_time: Duration = 3600
    max_time: Duration | None = None
    poll: Duration = 30
    grace: Duration = 120
    retries: NonNegativeInt = 3
    low_priority: Words | None = None

    def at_low_priority(self, usual: Sequence[str]) -> "Platform":
        """With the options for low-priority jobs. `usual` are those of the backend."""
        more = usual if self.low_priority is None else self.low_priority
        return self.model_copy(update={"options": [*self.options, *more]})


class Branch(Schema):
    on_push: Words = []
    rolling: Words = []
    repeat_after: Duration = 7 * _DAY
    bisect: bool = True


class Escalation(Schema):
    """How long a test fails before each of these people is notified."""

    observers: Duration = 2 * _DAY
    lead: Duration = 5 * _DAY
    author: Duration = 7 * _DAY
    maintainers: Duration = 14 * _DAY


class Settings(_Site):
    tests: str = "scientific"
    shell: Shell = "bash"
    build: ShellLines | None = None
    environment: EnvironmentKey | None = None
    install: Words = []
    python: str | None = None
    false_alarm: Rate = 0.01
    labels: dict[str, Words] = {"scientific tests": ["*"]}
    comment: CommentSetting = "always"
    branches: dict[str, Branch] = {}
    platforms: dict[str, Platform] = {}
    monthly_cpu_hours: PositiveFloat | None = None
    escalate: Escalation = Escalation()
    maintainers: People = []


@dataclass(frozen=True)
class Project:
    root: Path
    file: YamlFile
    settings: Settings
    trusted: Settings
    """Labels, platforms and budgets come from these: on a pull request, the default branch's."""
    trusted_file: YamlFile
    may_read: Callable[[Path], bool] | None = None
    """If its code is untrusted, which files its tests may name."""

    @property
    def labels(self) -> dict[str, list[str]]:
        return self.trusted.labels

    @property
    def platforms(self) -> dict[str, Platform]:
        return self.trusted.platforms

    @property
    def tests_folder(self) -> Path:
        return self.root / self.settings.tests

    def false_alarm(self, test: TestKeys) -> float:
        return test.false_alarm or self.trusted.false_alarm

    def platform(self, name: str | None) -> Platform:
        """The named platform, or this machine, with the project's settings as defaults."""
        if name is not None and name not in self.platforms:
            problem = f"no platform '{name}' under 'platforms'. {suggestion(name, self.platforms)}"
            raise UserError(problem, self.file.path)
        own = Platform() if name is None else self.platforms[name]
        unset = _TRUSTED_DEFAULTS - own.model_fields_set
        return own.model_copy(
            update={"data": self.settings.data | own.data, "env": self.settings.env | own.env}
            | {key: getattr(self.trusted, key) for key in unset}
        )

    def trusted_platform(self, name: str | None) -> Platform:
        """The platform without the `data` and `env` that the commit under test adds."""
        return replace(self, settings=self.trusted).platform(name)

    def require_readable(self, path: Path, file: YamlFile, key: str) -> None:
        if self.may_read and not self.may_read(path):
            raise file.error(
                f"untrusted code may not read {path}. Keep it in the repository, "
                "or list it under `sandbox_readable` on the default branch.",
                key,
            )


def find_root(start: Path) -> Path:
    """The nearest folder upwards with settings or a git repository, or else `start`."""
    start = start.resolve()
    return next((folder for folder in (start, *start.parents) if is_root(folder)), start)


def is_root(folder: Path) -> bool:
    in_github_folder = folder.name == ".github"
    return not in_github_folder and bool(settings_file(folder) or (folder / ".git").exists())


def settings_file(root: Path) -> Path | None:
    return next((root / name for name in SETTINGS_FILES if (root / name).is_file()), None)


def _only_settings_file(root: Path) -> Path | None:
    places = [root / name for name in SETTINGS_FILES]
    # Compare with the listing, since macOS would also open Benchwarden.yml, and GitHub would not.
    found = [path for path in places if path in path.parent.glob("*")]
    if len(found) > 1:
        raise UserError(f"{SETTINGS_FILES[0]} is read, and this is not. Keep one.", found[1])
    if found:
        return found[0]
    for path in places:
        refuse_misnamed(path.parent, path.name)
    return None


def load_project(root: Path, trusted_settings: Path | None = None) -> Project:
    """Labels and platforms come from `trusted_settings` if given: the default branch's file."""
    path = _only_settings_file(root)
    file = read_yaml(path) if path else YamlFile(root / SETTINGS_FILES[0])
    settings = file.parse(Settings)
    if not trusted_settings:
        return Project(root, file, settings, settings, file)
    trusted_file = read_yaml(trusted_settings)
    return Project(root, file, settings, trusted_file.parse(Settings), trusted_file)


def project_of(wanted: Sequence[str] | None, trusted_settings: Path | None = None) -> Project:
    """The project around the current folder; from outside any, that of the first test's path."""
    root = find_root(Path.cwd())
    if not is_root(root) and wanted and Path(wanted[0]).exists():
        root = found if is_root(found := find_root(Path(wanted[0]))) else root
    return load_project(root, trusted_settings)
