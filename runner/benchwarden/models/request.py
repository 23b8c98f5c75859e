"""What the user asked for."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from benchwarden.definitions.model.checks import Engine, Level
from benchwarden.errors import UserError
from benchwarden.models.hub import Hub
from benchwarden.models.package.metadata import is_url


@dataclass(frozen=True)
class LoadedRequest:
    id: str
    level: Level
    hub: Hub
    folder: Path | None = None
    """The user's own copy, which is only read."""
    from_s3: bool = False
    from_image: bool = False
    engine: Engine | None = None
    url: str | None = None
    version: str | None = None
    inputs: Path | None = None
    permissive: bool = False
    remove: bool = False
    state: Path | None = None
    env: tuple[str, ...] = ()
    """The variables to pass on to the model, beyond those that every sample gets."""
    is_sample: bool = False
    """Whether this process is the sample of a test with `model:`."""
    run_limit: float = 600
    """Seconds for one run of the model."""
    setup_limit: float = 3600
    """Seconds for one download, or for building the environment."""
    tell: Callable[[str], None] = lambda step: None
    verbose: bool = False

    @property
    def is_served(self) -> bool:
        return self.from_image or self.url is not None

    @property
    def needs_weights(self) -> bool:
        """Whether its `run.sh` is run on this machine."""
        return self.level.includes(Level.SHALLOW if self.is_served else Level.SURFACE)

    def refuse_mistakes(self) -> None:
        if self.url is not None and not is_url(self.url):
            raise UserError(f"'{self.url}' is no address. Write it like http://127.0.0.1:8000.")
        for name in self.env:
            if not re.fullmatch(r"[A-Za-z_]\w*", name):
                raise UserError("--env takes only a name. Set the variable in your shell.")
        if self.version is None:
            return
        if not re.fullmatch(r"\w[\w./+-]*", self.version):
            raise UserError(f"'{self.version}' is no version. Name a tag, a branch or a commit.")
        if (self.folder or self.from_s3) and not self.from_image and self.version != "latest":
            raise UserError("a folder or an archive has only one version. Leave out --version.")
