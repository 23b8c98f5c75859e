"""Getting a model's files from wherever the user said they are."""

import shutil
from pathlib import Path

from benchwarden.models.downloads.repository import clone
from benchwarden.models.package.files import files_in
from benchwarden.models.package.metadata import metadata_if_readable
from benchwarden.models.request import LoadedRequest
from benchwarden.models.weights import lacks_weights


def download(request: LoadedRequest, scratch: Path) -> Path:
    """Gives the model's folder. A download that fails is never the model's fault."""
    if request.from_s3:
        return _from_s3(request, scratch)
    folder = scratch / "clone"
    clone(request, folder)
    if request.needs_weights and _keeps_weights_elsewhere(request, folder):
        weights = request.hub.files.weights
        if (kept := _from_s3(request, scratch) / weights).is_dir():
            shutil.copytree(kept, folder / weights, dirs_exist_ok=True, copy_function=_if_absent)
    return folder


def _from_s3(request: LoadedRequest, scratch: Path) -> Path:
    from benchwarden.models.downloads.archive import download_archive

    return download_archive(request, scratch)


def _keeps_weights_elsewhere(request: LoadedRequest, folder: Path) -> bool:
    metadata = metadata_if_readable(folder, request.hub)
    return lacks_weights(folder, files_in(folder), metadata, request.hub.files)


def _if_absent(file: str, copy: str) -> None:
    if not Path(copy).exists():
        shutil.copy(file, copy)
