"""The errors that reach a person as one message, never as a traceback."""

from __future__ import annotations

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

DISK_FULL = (errno.ENOSPC, errno.EDQUOT)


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
        line = f"line {self.line}" if self.line else ""
        place = ", ".join(filter(None, [str(self.file or ""), line]))
        return f"{place}: {self.problem}" if place else self.problem


class PlatformError(BenchwardenError):
    """The machine, the cluster or GitHub failed, not the code under test."""

    @classmethod
    def from_os(cls, error: OSError) -> PlatformError:
        where = f"{error.filename}: " if error.filename else ""
        is_full = error.errno in DISK_FULL
        mend = " Free some space, as with `benchwarden prune`; the run can then go on." * is_full
        return cls(f"{where}{error.strerror or error}.{mend}")


def within(root: Path, error: UserError) -> UserError:
    """The same, with its file named from `root` if it lies there."""
    if isinstance(error.file, Path) and error.file.is_relative_to(root):
        return UserError(error.problem, error.file.relative_to(root), error.line)
    return error


def not_ours(file: Path) -> UserError:
    """For a file of the user's that is where a command would write."""
    return UserError(
        "benchwarden did not write this, so it is left alone. Use another --out.", file
    )


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Add the path to an error such as "File too large", which the system gives without one."""
    try:
        yield
    except OSError as error:
        error.filename = error.filename or str(path)
        raise


def too_new(stored: object) -> UserError:
    """For a file or a database in a format that this version does not know."""
    return UserError(f"a newer benchwarden wrote {stored}. Upgrade this one.")
