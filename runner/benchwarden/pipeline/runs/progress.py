"""What a run tells whoever watches it."""

from typing import Protocol

from benchwarden.result.model import Result, SampleCounts


class Progress(Protocol):
    def step(self, test: str, doing: str) -> None:
        """Something other than samples begins."""

    def note(self, text: str) -> None:
        """Something about the whole run, such as trouble with the scheduler."""

    def samples(self, test: str, counts: SampleCounts) -> None:
        """Called often while samples run."""

    def finished(self, result: Result) -> None: ...
