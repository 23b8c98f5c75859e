"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from benchwarden.errors import UserError

RESULTS = Path("benchwarden-results")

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
Jobs = Annotated[
    int | None,
    Option("-j", "--jobs", metavar="N", min=1, max=4096, help="CPUs to use here. Default: all."),
]
Samples = Annotated[
    int | None,
    Option("--samples", metavar="N", min=1, help="Samples a target. Default: the test's."),
]
PlatformName = Annotated[
    str | None, Option("--platform", metavar="NAME", help="A platform of benchwarden.yml.")
]
Executor = Annotated[
    Literal["local", "slurm", "pbs", "lsf"] | None,
    Option("--executor", help="Where samples run. Default: the platform's."),
]
Data = Annotated[
    list[str] | None,
    Option("--data", metavar="NAME=PATH", help="Where a test's data is. Repeatable."),
]
RunId = Annotated[
    str | None, Option("--id", metavar="NAME", help="Name the run. The same name goes on with it.")
]
Revision = Annotated[
    str | None,
    Option("--rev", metavar="REV", help="Run this commit. Default: the working tree as it is."),
]
MaxWait = Annotated[
    str | None,
    Option(metavar="TIME", help="Exit 75 after this long, such as 5h. Cluster jobs go on."),
]
LowPriority = Annotated[
    bool, Option("--low-priority", help="Let your other cluster jobs go first.")
]
Untrusted = Annotated[
    bool, Option("--untrusted", help="Use the state that is kept apart for untrusted code.")
]
Json = Annotated[bool, Option("--json", help="Print the answer as JSON.")]
Settings = Annotated[
    Path | None,
    Option("--settings", metavar="FILE", help="Take platforms and budgets from this file."),
]


def seconds(option: str, time: str) -> float:
    from benchwarden.definitions.values import parse_duration

    try:
        return parse_duration(time)
    except ValueError as error:
        raise UserError(f"{option} {error}") from None


def max_wait(given: str | None) -> float | None:
    return None if given is None else seconds("--max-wait", given)


def cpus(jobs: int | None) -> int:
    from benchwarden.execution.worker.posix import usable_cpus

    return jobs or usable_cpus()


def data_paths(given: list[str] | None) -> dict[str, Path]:
    paths = {}
    for each in given or ():
        name, _, path = each.partition("=")
        if not path:
            raise UserError(f"--data takes NAME=PATH, not '{each}'.")
        paths[name] = Path(path).expanduser().resolve()
    return paths
