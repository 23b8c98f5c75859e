"""Completing a request and checking it, before anything is downloaded or built."""

import re
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path

from benchwarden.definitions.model.request import ID, Level, ModelRequest
from benchwarden.errors import UserError
from benchwarden.models.hub import Hub, built_in_hub
from benchwarden.models.package.metadata import is_url, stated_id
from benchwarden.words import listing


@dataclass(frozen=True, kw_only=True)
class LoadedRequest(ModelRequest):
    id: str
    hub: Hub
    state: Path | None
    is_sample: bool
    """Whether this process is the sample of a test with `model:`."""
    verbose: bool


def load_request(
    request: ModelRequest, id: str | None, state: Path | None, is_sample: bool, verbose: bool
) -> LoadedRequest:
    hub = _hub(request)
    if request.folder:
        if not (folder := request.folder.expanduser().resolve()).is_dir():
            problem = "there is no such folder. Give --from_dir the model's folder."
            raise UserError(problem, request.folder)
        request = replace(request, folder=folder)
    id = _id(id, request.folder, hub)
    _refuse_mistakes(request)
    _require_extras(request)
    return LoadedRequest(
        **vars(request), id=id, hub=hub, state=state, is_sample=is_sample, verbose=verbose
    )


def _hub(request: ModelRequest) -> Hub:
    if request.hub_file:
        from benchwarden.models.hub_file import read_hub  # slow to import

        hub = read_hub(request.hub_file)
    else:
        hub = built_in_hub()
    sources = replace(
        hub.sources,
        owner=str(request.owner or hub.sources.owner),
        bucket=request.bucket or hub.sources.bucket,
        image=request.image or hub.sources.image,
    )
    return replace(hub, sources=sources)


def _id(given: str | None, folder: Path | None, hub: Hub) -> str:
    if given is None and folder:
        return next(filter(ID.fullmatch, [stated_id(folder, hub), folder.name]), "model")
    if given is None:
        raise UserError("which model? Give its id, or its folder with --from_dir.")
    if not ID.fullmatch(given):
        raise UserError(f"'{given}' is not an id, such as eos3b5e. For a folder, use --from_dir.")
    return given


def _refuse_mistakes(request: ModelRequest) -> None:
    if request.url is not None and not is_url(request.url):
        raise UserError(f"'{request.url}' is not an address. Write it like http://127.0.0.1:8000.")
    if not all(re.fullmatch(r"[A-Za-z_]\w*", name) for name in request.variables):
        raise UserError("--env takes only a name. Set the variable in your shell.")
    if request.version in (None, "latest"):
        return
    if not re.fullmatch(r"\w[\w./+-]*", request.version or ""):
        raise UserError(f"'{request.version}' is not a version. Name a tag, a branch or a commit.")
    if (request.folder or request.from_s3) and not request.from_image:
        raise UserError("a folder or an archive has only one version. Leave out --version.")


def _require_extras(request: ModelRequest) -> None:
    runs = request.level.includes(Level.SURFACE)
    needed = {
        "httpx": request.from_s3 or (runs and (request.is_served or not request.folder)),
        "h5py": request.level.includes(Level.SHALLOW),
    }
    if missing := [name for name, is_needed in needed.items() if is_needed and not find_spec(name)]:
        raise UserError(
            f"this test needs {listing(missing)}. Install benchwarden with its extra 'models', "
            f"or run `pip install {' '.join(missing)}` where benchwarden is installed."
        )
