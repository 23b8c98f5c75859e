"""What the App asks of a workflow: the action's input `job`."""

import re
from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field, ValidationError

from benchwarden.errors import UserError

HOSTED_RUNNER = "ubuntu-latest"
"""Where tests run if no platform names runners."""

TITLE = re.compile(r"benchwarden \S+ leg \d+")
"""Matches the title of a workflow run that the App started."""

Operation = Literal["run", "bisect", "cancel"]
Sha = Annotated[str, Field(pattern=r"^([0-9a-f]{40}|[0-9a-f]{64})$")]


class JobRequest(BaseModel):
    """One leg of a run. Within a version, keys are only added, and unknown ones are ignored."""

    version: Literal[1] = 1
    operation: Operation
    id: str
    leg: int
    head: Sha
    """For `bisect`, the bad commit."""
    base: Sha | None = None
    """For `bisect`, the good commit."""
    tests: Annotated[list[str], Field(min_length=1)]
    platform: str = ""
    runs_on: list[str] = [HOSTED_RUNNER]
    trusted: bool
    low_priority: bool = False
    max_wait: float | None = None
    """In seconds."""

    @classmethod
    def parse(cls, text: str) -> Self:
        try:
            return cls.model_validate_json(text)
        except ValidationError as error:
            first = error.errors()[0]
            where = ".".join(map(str, first["loc"])) or "as a whole"
            raise UserError(
                f"the action cannot read its input job ({where}: {first['msg']}). Only the App "
                "writes it. If the App is newer than the action, update the workflow with "
                "`benchwarden init --app --force`."
            ) from None

    @property
    def title(self) -> str:
        """The workflow's `run-name`, by which the App finds a run whose id it never learned."""
        return f"benchwarden {self.id} leg {self.leg}"
