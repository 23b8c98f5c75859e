"""The arguments and options that several commands share, and what they stand for."""

import inspect
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

from benchwarden.backends import BACKENDS
from benchwarden.errors import UserError

if TYPE_CHECKING:
    from benchwarden.definitions.project import Project
    from benchwarden.pipeline.runs.settings import RunSettings
    from benchwarden.result.model import Result

RESULTS = Path("benchwarden-results")
REPLAY, BASE_REPLAY = Path("benchwarden-replay"), Path("benchwarden-replay-base")
_ExecutorName: Any = Literal[*BACKENDS]

Command = Callable[..., None]
Test = Annotated[str, Argument(metavar="TEST", help="A test's name or path.")]
Tests = Annotated[
    list[str] | None,
    Argument(metavar="TEST", help="Names, patterns or paths. Default: all tests."),
]
Results = Annotated[list[Path], Argument(metavar="RESULT", help="The --out folders of runs.")]
Out = Annotated[Path, Option("--out", metavar="DIR", file_okay=False, help="For the results.")]
StateFolder = Annotated[
    Path | None,
    Option(
        "--state",
        metavar="DIR",
        file_okay=False,
        help="For journals and caches. Default: the platform's, or ~/.cache/benchwarden.",
    ),
]
PlatformName = Annotated[
    str | None, Option("--platform", metavar="NAME", help="A platform of benchwarden.yml.")
]
Executor = Annotated[
    _ExecutorName | None,
    Option("--executor", help="Where samples run. Default: the platform's."),
]
Untrusted = Annotated[
    bool, Option("--untrusted", help="The code is a stranger's: use a sandbox and separate state.")
]
Json = Annotated[bool, Option("--json", help="Print the answer as JSON.")]
Settings = Annotated[
    Path | None,
    Option("--settings", metavar="FILE", help="Take platforms and budgets from this file."),
]


@dataclass(frozen=True)
class RunOptions:
    """The options of the commands that run samples. See `with_run_options`."""

    out: Out = RESULTS
    state: StateFolder = None
    jobs: Annotated[
        int | None,
        Option(
            "-j", "--jobs", metavar="N", min=1, max=4096, help="CPUs to use here. Default: all."
        ),
    ] = None
    samples: Annotated[
        int | None, Option(metavar="N", min=1, help="Samples a target. Default: the test's.")
    ] = None
    id: Annotated[
        str | None,
        Option("--id", metavar="NAME", help="Name the run. The same name goes on with it."),
    ] = None
    rev: Annotated[
        str | None,
        Option("--rev", metavar="REV", help="Run this commit. Default: the working tree as it is."),
    ] = None
    platform: PlatformName = None
    executor: Executor = None
    data: Annotated[
        list[str] | None, Option(metavar="NAME=PATH", help="Where a test's data is. Repeatable.")
    ] = None
    max_wait: Annotated[
        str | None,
        Option(metavar="TIME", help="Exit 75 after this long, such as 5h. Cluster jobs go on."),
    ] = None
    low_priority: Annotated[
        bool, Option("--low-priority", help="Let your other cluster jobs go first.")
    ] = False
    untrusted: Untrusted = False
    sandbox: Annotated[
        bool, Option("--sandbox", help="Use a sandbox, whatever the platform says.")
    ] = False
    settings: Settings = None

    def run_settings(self) -> "RunSettings":
        from benchwarden.execution.worker.processes import usable_cpus
        from benchwarden.pipeline.runs.settings import RunSettings

        return RunSettings(
            out=self.out,
            state=self.state,
            id=self.id,
            jobs=self.jobs or usable_cpus(),
            samples=self.samples,
            revision=self.rev,
            platform=self.platform,
            executor=self.executor,
            max_wait=None if self.max_wait is None else seconds("--max-wait", self.max_wait),
            low_priority=self.low_priority,
            untrusted=self.untrusted,
            sandbox=self.sandbox,
            data=dict(map(_data_path, self.data or ())),
        )


def with_run_options(out: Path, without: Collection[str] = ()) -> Callable[[Command], Command]:
    """Give a command the fields of `RunOptions` as flags, and pass them in its parameter `shared`.

    Typer has no groups of options, and reads a command's flags from its signature.
    """
    fields = dict(inspect.signature(RunOptions).parameters)
    fields["out"] = fields["out"].replace(default=out)
    flags = {name: field for name, field in fields.items() if name not in without}

    def decorate(command: Command) -> Command:
        @wraps(command)
        def call(**given: Any) -> None:
            shared = RunOptions(**{name: given.pop(name) for name in flags})
            command(**given, shared=shared)

        parameters = dict(inspect.signature(command, eval_str=True).parameters) | flags
        del parameters["shared"]
        call.__signature__ = inspect.Signature(list(parameters.values()))  # type: ignore[attr-defined]
        call.__annotations__ = {name: each.annotation for name, each in parameters.items()}
        return call

    return decorate


def seconds(option: str, time: str) -> float:
    from benchwarden.definitions.values import parse_duration

    return parsed(option, time, parse_duration)


def parsed(option: str, given: str, parse: Callable[[str], float]) -> float:
    try:
        return parse(given)
    except ValueError as error:
        raise UserError(f"{option} {error}") from None


def open_project(wanted: Sequence[str] | None, trusted_settings: Path | None = None) -> "Project":
    from benchwarden.definitions.project import project_of

    return project_of(wanted, trusted_settings)


def stored_results(paths: Iterable[Path]) -> dict[Path, "Result"]:
    """Read the results in run folders, test folders or `result.json` files, keyed by their file."""
    from benchwarden.result.store import read_results, result_files

    found: dict[Path, Result] = {}
    for path in paths:
        results = read_results(path)
        files = [path] if path.is_file() else result_files(path)
        found |= zip((file.parent.resolve() / file.name for file in files), results, strict=True)
    return found


def _data_path(given: str) -> tuple[str, Path]:
    name, _, path = given.partition("=")
    if not path:
        raise UserError(f"--data takes NAME=PATH, not '{given}'.")
    return name, Path(path).expanduser().resolve()
