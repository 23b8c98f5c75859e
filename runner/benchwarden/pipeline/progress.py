"""What a run tells whoever watches it."""

from typing import Protocol

from benchwarden.result.model import Result, SampleCounts


class Progress(Protocol):
    def step(self, test: str, doing: str) -> None:
        """Something other than samples begins."""

    def samples(self, test: str, counts: SampleCounts) -> None:
        """Called often while samples run."""

    def finished(self, result: Result) -> None: ...
