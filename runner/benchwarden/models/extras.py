"""The libraries of the extra `models`, which a plain installation lacks."""

from importlib.util import find_spec

from benchwarden.definitions.model.checks import Level
from benchwarden.errors import UserError
from benchwarden.models.request import LoadedRequest
from benchwarden.words import listing


def require_extras(request: LoadedRequest) -> None:
    """Before anything is downloaded or built."""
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
