"""The part of a result that compares the samples' files, element by element."""

from typing import Annotated, Literal

from pydantic import StringConstraints

from benchwarden.result.base import Model

Checksum = Annotated[str, StringConstraints(pattern="^[0-9a-f]{64}$")]
FileOutcome = Literal["unmatched", "changed", "undecided", "no reference", "accepted"]
"""The outcomes of a file that does not simply agree, the worst first. `unmatched` is for an entry
of `files` that finds nothing to compare."""


class Element(Model):
    """One value that differs between two files."""

    variable: str = ""
    """The array, column or key. It is empty for text, and for the only array of an npy file."""
    place: str = ""
    """Where it is, such as `T[3, 17]`, `u in row 4` or `number 2 of line 40`."""
    base: str
    head: str
    """The values as text, since they may be NaN, masked or words."""
    size: float = 0.0
    """The difference as a fraction of the larger value. It is 2 unless both are numbers."""


class Difference(Model):
    """How two files differ beyond their tolerance."""

    problems: list[str] = []
    """The first differences in structure, such as "it lacks the variable T"."""
    worst: Element | None = None
    differing: int = 0
    compared: int = 0
    """The number of values that differ, and of all that were compared."""
    variables: list[str] = []
    """The first variables in which values differ."""
    passing_tolerance: str | None = None
    """The tolerance with which the files would agree, as test.yml takes it. Null if none would."""


class FileCheck(Model):
    """A file of a sample that differs, or that could not be compared."""

    variant: str
    target: str
    sample: int | None = None
    """Null if the target has only one."""
    name: str
    """Its path in the sample's folder, or the pattern that matched nothing."""
    path: str
    """Its path below the test's `references/`, and below each folder in the result's `files/`."""
    against: Literal["base", "reference"]
    outcome: FileOutcome
    base: Checksum | None = None
    head: Checksum | None = None
    """The SHA-256 of the base's file or the reference, and of the head's. Null without a file."""
    difference: Difference = Difference()

    @property
    def size(self) -> float:
        worst = self.difference.worst
        return worst.size if worst and not self.difference.problems else 2.0


class FileComparison(Model):
    """What the test's `files` found."""

    compared: int = 0
    """The number of files of all samples."""
    identical: int = 0
    """How many of them have the same bytes on both sides."""
    against: Literal["base", "reference"] = "reference"
    data: str | None = None
    """The entry of `data` that holds the references, if they are not in the test directory."""
    checks: list[FileCheck] = []
    """The files that do not agree: the worst first, and at most 10,000."""
