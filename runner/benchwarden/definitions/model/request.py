"""What a model test is asked to do, by the flags of `test-model` or by the key `model:`."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from enum import StrEnum
from pathlib import Path
from typing import Literal, Self

ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,99}")
"""The form of an id in any hub. Ids become file names and parts of addresses."""

Engine = Literal["docker", "podman", "apptainer"]


class Level(StrEnum):
    INSPECT = "inspect"
    SURFACE = "surface"
    SHALLOW = "shallow"
    DEEP = "deep"

    def includes(self, other: "Level") -> bool:
        return list(Level).index(self) >= list(Level).index(other)


@dataclass(frozen=True, kw_only=True)
class ModelRequest:
    """Journals store it as JSON, so renaming a field would keep a run from resuming."""

    level: Level
    folder: Path | None = None
    """The user's own copy of the model, which is only read."""
    from_s3: bool = False
    from_image: bool = False
    url: str | None = None
    version: str | None = None
    engine: Engine | None = None
    hub_file: Path | None = None
    owner: str | Path | None = None
    bucket: str | None = None
    image: str | None = None
    inputs: Path | None = None
    permissive: bool = False
    remove: bool = False
    network: bool = False
    """Whether a model in the sandbox keeps the network while it runs."""
    variables: Sequence[str] = ()
    """The variables to pass on to the model, besides those that every sample gets."""
    run_limit: float = 600
    """The most seconds for one run of the model."""
    setup_limit: float = 3600
    """The most seconds for one download, or for building the environment."""

    @property
    def is_served(self) -> bool:
        return self.from_image or self.url is not None

    @property
    def needs_weights(self) -> bool:
        """Whether the model's `run.sh` runs on this machine."""
        return self.level.includes(Level.SHALLOW if self.is_served else Level.SURFACE)

    def as_json(self) -> str:
        changed = [each.name for each in fields(self) if getattr(self, each.name) != each.default]
        return json.dumps({name: getattr(self, name) for name in changed})

    @classmethod
    def from_json(cls, text: str, paths: Mapping[str, str]) -> Self:
        """The `paths` are sent beside the JSON, since only a run knows where its files are."""
        given = json.loads(text) | {name: Path(path) for name, path in paths.items()}
        return cls(**given | {"level": Level(given["level"])})
