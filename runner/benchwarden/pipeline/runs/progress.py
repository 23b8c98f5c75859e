"""The interface through which a run reports its progress."""

from typing import Protocol

from benchwarden.result.model import Result, SampleCounts


class Progress(Protocol):
    def step(self, test: str, doing: str) -> None:
        """Report the start of a step other than sampling, such as a build."""

    def note(self, text: str) -> None:
        """Report on the whole run, such as a problem with the scheduler."""

    def samples(self, test: str, counts: SampleCounts) -> None:
        """Report the counts. It is called often while samples run."""

    def finished(self, result: Result) -> None: ...
