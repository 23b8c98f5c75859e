"""The record that a change was intended: an entry of a test's `accepted.yml`."""

import datetime
from typing import Annotated

from pydantic import ConfigDict, StringConstraints

from benchwarden.result.base import Model


class AcceptedChange(Model):
    """How far one metric of one target may move."""

    model_config = ConfigDict(extra="forbid")

    metric: str
    target: str = "default"
    variant: str = "default"
    averaged: bool = False
    base: float | None = None
    head: float | None = None
    """`base` and `head` are the values that were seen, for the reader."""
    up_to: float = 0.0
    """The largest accepted change: head minus base, at the far end of its 95% interval."""


class AcceptedFile(Model):
    """A version of a file that was accepted."""

    model_config = ConfigDict(extra="forbid")

    path: str
    """Its path below the test's `references/`."""
    sha256: str | None = None
    """Null if the file is no longer written."""
    change: str = ""
    """What differed."""
    first: bool = False
    """It had no reference before, so that no difference was accepted."""


class Acceptance(Model):
    """An intended change. It counts only against a base that lacks it, and for what it names."""

    model_config = ConfigDict(extra="forbid")

    reason: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
    date: datetime.date | None = None
    by: str | None = None
    """The GitHub login of whoever accepted it in the App."""
    run: Annotated[str, StringConstraints(pattern=r"^\w[\w.-]*$")] | None = None
    """The id of the run that found it, whose samples can be judged again."""
    changes: list[AcceptedChange] = []
    files: list[AcceptedFile] = []
    edits: list[str] = []
    """The accepted edits of the test, in the words of `goalposts.unjudged`."""
    base_cannot_run: bool = False
