"""The errors that reach a person as one message, never as a traceback."""

from __future__ import annotations

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

DISK_FULL = (errno.ENOSPC, errno.EDQUOT)
_LONG_PATH = 248


class BenchwardenError(Exception):
    """A problem whose message says what happened and what to do."""

    exit_code = 3


class UserError(BenchwardenError):
    """A mistake in a file or an argument. `problem` ends with how to fix it."""

    exit_code = 2

    def __init__(self, problem: str, file: Path | str | None = None, line: int | None = None):
        super().__init__(problem, file, line)
        self.problem = problem
        self.file = file
        self.line = line

    def __str__(self) -> str:
        line = f"line {self.line}" if self.line else ""
        place = ", ".join(filter(None, [str(self.file or ""), line]))
        return f"{place}: {self.problem}" if place else self.problem


class PlatformError(BenchwardenError):
    """The machine, the cluster or GitHub failed, not the code under test."""

    @classmethod
    def from_os(cls, error: OSError) -> PlatformError:
        where = f"{error.filename}: " if error.filename else ""
        problem = f"{where}{error.strerror or error}."
        if error.errno in DISK_FULL:
            problem += " Free some space, as with `benchwarden prune`; the run can then go on."
        # Only Windows has a `winerror`, and it reports a long path as a missing one.
        if hasattr(error, "winerror") and len(str(error.filename)) >= _LONG_PATH:
            problem += " The path may be too long. Set LongPathsEnabled, or use a short --state."
        return cls(problem)


def within(root: Path, error: UserError) -> UserError:
    """Return the error with its file relative to `root`, if the file lies there."""
    if isinstance(error.file, Path) and error.file.is_relative_to(root):
        return UserError(error.problem, error.file.relative_to(root), error.line)
    return error


def not_ours(file: Path) -> UserError:
    """The error for a user's file that a command would overwrite."""
    problem = "benchwarden did not write this, so it is left alone. Use another --out."
    return UserError(problem, file)


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Add the path to an error such as "File too large", which the system gives without one."""
    try:
        yield
    except OSError as error:
        error.filename = error.filename or str(path)
        raise


def too_new(stored: object) -> UserError:
    """The error for a file or a database in a format that this version does not know."""
    return UserError(f"a newer benchwarden wrote {stored}. Upgrade this one.")
