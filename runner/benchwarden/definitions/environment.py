"""The `environment` key: a file of the repository, a ready image, or `none`."""

import os
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, Literal

from pydantic import PlainSerializer, PlainValidator

from benchwarden.definitions.yaml_file import Schema

NONE = "none"
"""The value that says that the machine's own environment is meant."""
_IN_TEST = "{test}/"

FileKind = Literal["pip", "pyproject", "conda", "pixi", "apptainer"]
_KINDS: dict[str, FileKind] = {
    "pyproject.toml": "pyproject",
    "pixi.toml": "pixi",
    ".txt": "pip",
    ".in": "pip",
    ".yml": "conda",
    ".yaml": "conda",
    ".def": "apptainer",
}
_LOCKS = {"uv.lock": "pyproject.toml", "pixi.lock": "pixi.toml"}


class ImageKeys(Schema):
    image: str


def kind_of_file(name: str) -> FileKind | None:
    path = PurePosixPath(name)
    return _KINDS.get(path.name) or _KINDS.get(path.suffix)


def is_container(named: str | ImageKeys | None) -> bool:
    return isinstance(named, ImageKeys) or kind_of_file(named or "") == "apptainer"


def environment_file(named: str | ImageKeys | None, root: Path, test: Path) -> Path | None:
    """A path is from the project's root, whichever file it is written in."""
    if not isinstance(named, str) or named == NONE:
        return None
    folder = test if named.startswith(_IN_TEST) else root
    return Path(os.path.normpath(folder / named.removeprefix(_IN_TEST)))


def _parse(given: Any) -> str | ImageKeys:
    if isinstance(given, ImageKeys):
        return given
    if isinstance(given, dict) and given.keys() == {"image"}:
        name = given["image"]
        if isinstance(name, str) and name.strip() and not name.startswith("-"):
            if name[0] == "." or (
                name.endswith(".sif") and name[0] not in "/~" and ":" not in name
            ):
                raise ValueError(
                    f"must give the full path of {name}, since commits do not hold it."
                )
            return ImageKeys(image=name)
    elif isinstance(given, str):
        if given.lower() == NONE:
            return NONE
        if given.startswith(("/", "~")):
            raise ValueError(f"must be a path from the project's root, not '{given}'.")
        if manifest := _LOCKS.get(PurePosixPath(given).name):
            raise ValueError(f"must name {manifest}. The lock file beside it is then used.")
        if kind_of_file(given):
            return given
    raise ValueError(
        "must be a file such as requirements.txt, pyproject.toml, environment.yml, pixi.toml or "
        f"image.def, or be {{image: NAME}} or {NONE}."
    )


EnvironmentKey = Annotated[
    str | ImageKeys,
    PlainValidator(_parse),
    PlainSerializer(lambda given: given if isinstance(given, str) else {"image": given.image}),
]
