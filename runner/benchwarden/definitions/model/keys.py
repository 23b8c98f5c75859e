"""The key `model:` of `test.yml`."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from benchwarden.definitions.model.request import ID, Engine, Level
from benchwarden.definitions.values import Duration, Words
from benchwarden.definitions.yaml_file import Schema


def _id(id: str) -> str:
    if not ID.fullmatch(id):
        raise ValueError(f"must be an id such as eos3b5e, not '{id}'. For a folder, use 'path'.")
    return id


def _ids(ids: list[str]) -> list[str]:
    return [_id(id) for id in ids]


class ModelKeys(Schema):
    path: str | None = None
    id: Annotated[str, AfterValidator(_id)] | None = None
    ids: Annotated[Words, AfterValidator(_ids)] = Field(default_factory=list)
    level: Level = Level.INSPECT
    source: Literal["github", "s3", "dockerhub"] | None = None
    url: str | None = None
    version: str | None = None
    permissive: bool = False
    remove: bool = False
    inputs: str | None = None
    timeout: Duration | None = None
    setup_timeout: Duration | None = None
    hub: str | None = None
    owner: str | None = None
    bucket: str | None = None
    image: str | None = None
    engine: Engine | None = None


def _with_defaults(given: Any) -> Any:
    """The repository's own model is run by default, since only a run shows some faults."""
    if isinstance(given, dict) and given.get("path") is not None and given.get("level") is None:
        return given | {"level": Level.SURFACE}
    return {"ids": given} if isinstance(given, str | list) else given


Model = Annotated[ModelKeys, BeforeValidator(_with_defaults)]
