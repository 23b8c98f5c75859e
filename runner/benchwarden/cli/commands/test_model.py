"""`benchwarden test-model`. Its flags are spelled as those of `ersilia test` are."""

from __future__ import annotations

import atexit
import gc
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Argument, Option

from benchwarden.cli import options
from benchwarden.definitions.model.checks import ID, Level
from benchwarden.errors import UserError

if TYPE_CHECKING:
    from benchwarden.models.hub import Hub
    from benchwarden.models.request import LoadedRequest


def test_model(
    id: Annotated[
        str | None, Argument(metavar="ID", help="With --from_dir, it may be left to the metadata.")
    ] = None,
    inspect: Annotated[bool, Option("--inspect", help="Check its files. The default.")] = False,
    surface: Annotated[bool, Option("--surface", help="Also run its example.")] = False,
    shallow: Annotated[bool, Option("--shallow", help="Also formats and consistency.")] = False,
    deep: Annotated[bool, Option("--deep", help="Also time and memory.")] = False,
    from_dir: Annotated[
        Path | None, Option("--from_dir", metavar="DIR", help="A folder, which is only read.")
    ] = None,
    from_github: Annotated[
        bool, Option("--from_github", help="The owner's repository. The default.")
    ] = False,
    from_s3: Annotated[bool, Option("--from_s3", help="The archive in the bucket.")] = False,
    from_dockerhub: Annotated[
        bool, Option("--from_dockerhub", help="Run its image in a container.")
    ] = False,
    url: Annotated[
        str | None, Option("--url", metavar="URL", help="Ask the server that already runs it.")
    ] = None,
    version: Annotated[
        str | None, Option(metavar="TAG", help="The image's tag, or a tag, branch or commit.")
    ] = None,
    report_path: Annotated[
        Path | None,
        Option("--report_path", metavar="PATH", help="A folder for ID-test.json, or a .json file."),
    ] = None,
    permissive: Annotated[
        bool,
        Option("--permissive", help="Only warn of values that differ from the example or run.sh."),
    ] = False,
    remove: Annotated[
        bool, Option("--remove", help="Remove its environment or image afterwards.")
    ] = False,
    verbose: Annotated[
        bool, Option("-v", "--verbose", help="Show each command and what it prints.")
    ] = False,
    inputs: Annotated[
        Path | None, Option(metavar="FILE", help="A CSV of inputs, in place of the hub's list.")
    ] = None,
    timeout: Annotated[
        str | None, Option(metavar="TIME", help="For each run of the model. Default: 10m.")
    ] = None,
    setup_timeout: Annotated[
        str | None,
        Option("--setup_timeout", metavar="TIME", help="For a download or a build. Default: 1h."),
    ] = None,
    hub: Annotated[
        Path | None,
        Option(metavar="FILE", help="Another hub's rules and sources. Default: Ersilia's."),
    ] = None,
    owner: Annotated[
        str | None, Option(metavar="NAME", help="On GitHub, or the address of the repositories.")
    ] = None,
    bucket: Annotated[
        str | None, Option(metavar="NAME", help="On S3, or the address of the archives.")
    ] = None,
    image: Annotated[str | None, Option(metavar="NAME", help="Such as mylab/{id}.")] = None,
    engine: Annotated[
        Literal["docker", "podman", "apptainer"] | None,
        Option(help="Default: the first that works."),
    ] = None,
    env: Annotated[
        list[str] | None,
        Option("--env", metavar="NAME", help="Pass this variable on to the model. Repeatable."),
    ] = None,
    state: options.StateFolder = None,
    # For a test directory's `model:`, whose pipeline gives the verdict.
    table: Annotated[Path | None, Option(hidden=True)] = None,
    work: Annotated[Path | None, Option(hidden=True)] = None,
) -> None:
    """Validate a packaged model, at one of four levels."""
    from benchwarden.models.hub import load_hub
    from benchwarden.models.reports.screen import say
    from benchwarden.models.request import LoadedRequest

    # Python's last search for garbage would take a tenth of the time of `--inspect`.
    atexit.register(gc.freeze)
    _at_most_one(from_dir=from_dir, from_github=from_github, from_s3=from_s3)
    _at_most_one(from_dockerhub=from_dockerhub, url=url)
    asked = zip(Level, (inspect, surface, shallow, deep), strict=True)
    rules = load_hub(hub)
    folder = from_dir and _model_folder(from_dir)
    sources = {"owner": owner, "bucket": bucket, "image": image}
    request = LoadedRequest(
        id=_id(id, folder, rules),
        level=[Level.INSPECT, *(level for level, is_asked in asked if is_asked)][-1],
        hub=rules.with_sources({name: to for name, to in sources.items() if to}),
        folder=folder,
        from_s3=from_s3,
        from_image=from_dockerhub,
        engine=engine,
        url=url,
        version=version,
        inputs=inputs,
        permissive=permissive,
        remove=remove,
        state=_state_above(work) if work else state,
        env=tuple(env or ()),
        is_sample=work is not None,
        run_limit=_limit("--timeout", timeout) or LoadedRequest.run_limit,
        setup_limit=_limit("--setup_timeout", setup_timeout) or LoadedRequest.setup_limit,
        tell=say,
        verbose=verbose,
    )
    request.refuse_mistakes()
    passed = _test(request, report_path or (Path() if table else _usual_place(request)), table)
    raise typer.Exit(0 if passed or table else 1)


def _test(request: LoadedRequest, report_path: Path, table: Path | None) -> bool:
    from benchwarden.models.environments.variables import model_secrets
    from benchwarden.models.masking import masking
    from benchwarden.models.reports import contents, screen
    from benchwarden.models.reports.files import ReportFiles
    from benchwarden.models.validation import validate

    files = ReportFiles(report_path, request, table)
    with masking(model_secrets(request)):
        results = validate(request, files.write_plot)
    files.write(results)
    screen.show(results, contents.verdict(request.id, request.level, results))
    screen.say(f"The report: {files.report}" + f"\nThe plot: {files.plot}" * bool(files.plot))
    return results.are_ok(*results)


def _usual_place(request: LoadedRequest) -> Path:
    """For the report: the working folder, unless that would change the model's."""
    if not (request.folder and Path.cwd().is_relative_to(request.folder)):
        return Path()
    from benchwarden.pipeline.runs.folder import default_state

    return (request.state or default_state()) / "model-reports"


def _at_most_one(**flags: object) -> None:
    if len(given := [f"--{name}" for name, value in flags.items() if value]) > 1:
        raise UserError(f"{' and '.join(given)} each say where the model is. Keep one.")


def _model_folder(given: Path) -> Path:
    if not (folder := given.expanduser().resolve()).is_dir():
        raise UserError("there is no such folder. Give --from_dir the model's folder.", given)
    return folder


def _id(given: str | None, folder: Path | None, hub: Hub) -> str:
    from benchwarden.models.validation import stated_id

    if given is None and folder:
        usable = (
            name for name in (stated_id(folder, hub), folder.name) if ID.fullmatch(name or "")
        )
        given = next(usable, "model")
    if given is None:
        raise UserError("which model? Give its id, or its folder with --from_dir.")
    if not ID.fullmatch(given):
        raise UserError(f"'{given}' is no id, such as eos3b5e. For a folder, use --from_dir.")
    return given


def _state_above(work: Path) -> Path | None:
    """The run's own, so that environments are shared by its nodes and kept from untrusted runs."""
    from benchwarden.pipeline.runs.folder import RunFolder

    return next((run.parents[1] for run in work.parents if RunFolder(run).file.exists()), None)


def _limit(option: str, time: str | None) -> float | None:
    seconds = None if time is None else options.seconds(option, time)
    if seconds == 0:
        raise UserError(f"{option} must be more than zero.")
    return seconds
