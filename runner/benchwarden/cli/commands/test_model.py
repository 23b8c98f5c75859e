"""`benchwarden test-model`. Its flags are spelled like those of `ersilia test`."""

import atexit
import gc
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from benchwarden.cli import options
from benchwarden.definitions.model.request import Engine, Level, ModelRequest
from benchwarden.errors import UserError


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
        bool, Option("--remove", "--clean", help="Remove its environment or image afterwards.")
    ] = False,
    network: Annotated[
        bool, Option("--network", help="Let a downloaded model use the network while it runs.")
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
    engine: Annotated[Engine | None, Option(help="Default: the first that works.")] = None,
    env: Annotated[
        list[str] | None,
        Option("--env", metavar="NAME", help="Pass this variable on to the model. Repeatable."),
    ] = None,
    state: options.StateFolder = None,
    # The sample of a test with `model:` gets these. Its pipeline gives the verdict.
    request_json: Annotated[str | None, Option("--request", hidden=True)] = None,
    paths: Annotated[list[str] | None, Option("--path", hidden=True)] = None,
    table: Annotated[Path | None, Option(hidden=True)] = None,
    work: Annotated[Path | None, Option(hidden=True)] = None,
) -> None:
    """Validate a packaged model, at one of four levels."""
    from benchwarden.models.request import load_request
    from benchwarden.models.validation import validate

    # Python's last garbage collection would take a tenth of the time of `--inspect`.
    atexit.register(gc.freeze)
    _at_most_one(from_dir=from_dir, from_github=from_github, from_s3=from_s3)
    _at_most_one(from_dockerhub=from_dockerhub, url=url)
    if request_json:
        request = ModelRequest.from_json(request_json, dict(p.split("=", 1) for p in paths or ()))
    else:
        asked = zip(Level, (inspect, surface, shallow, deep), strict=True)
        request = ModelRequest(
            level=[Level.INSPECT, *(level for level, is_asked in asked if is_asked)][-1],
            folder=from_dir,
            from_s3=from_s3,
            from_image=from_dockerhub,
            url=url,
            version=version,
            engine=engine,
            hub_file=hub,
            owner=owner,
            bucket=bucket,
            image=image,
            inputs=inputs,
            permissive=permissive,
            remove=remove,
            network=network,
            variables=env or (),
            run_limit=_limit("--timeout", timeout) or ModelRequest.run_limit,
            setup_limit=_limit("--setup_timeout", setup_timeout) or ModelRequest.setup_limit,
        )
    state = _state_above(work) if work else state
    loaded = load_request(request, id, state, is_sample=work is not None, verbose=verbose)
    passed = validate(loaded, report_path, table)
    raise typer.Exit(0 if passed or table else 1)


def _at_most_one(**flags: object) -> None:
    if len(given := [f"--{name}" for name, value in flags.items() if value]) > 1:
        raise UserError(f"{' and '.join(given)} each say where the model is. Keep one.")


def _state_above(work: Path) -> Path | None:
    """Find the run's state folder, which its nodes share and untrusted runs do not."""
    from benchwarden.pipeline.runs.folder import RunFolder

    return next((run.parents[1] for run in work.parents if RunFolder(run).file.exists()), None)


def _limit(option: str, time: str | None) -> float | None:
    seconds = None if time is None else options.seconds(option, time)
    if seconds == 0:
        raise UserError(f"{option} must be more than zero.")
    return seconds
