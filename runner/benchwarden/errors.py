"""The errors that reach a person as one message, never as a traceback."""

from pathlib import Path


class BenchwardenError(Exception):
    """A problem whose message says what happened and what to do."""

    exit_code = 3


class UserError(BenchwardenError):
    """A mistake in a file or an argument. `problem` ends with the mend."""

    exit_code = 2

    def __init__(self, problem: str, file: Path | str | None = None, line: int | None = None):
        super().__init__(problem, file, line)
        self.problem = problem
        self.file = file
        self.line = line

    def __str__(self) -> str:
        place = ", ".join(filter(None, [str(self.file or ""), self.line and f"line {self.line}"]))
        return f"{place}: {self.problem}" if place else self.problem


class PlatformError(BenchwardenError):
    """The machine, the cluster or GitHub failed, not the code under test."""

    @classmethod
    def from_os(cls, error: OSError) -> "PlatformError":
        where = f"{error.filename}: " if error.filename else ""
        return cls(f"{where}{error.strerror or error}.")
