"""The part of a result that says which commit broke a test."""

from typing import Literal

from benchwarden.result.base import Model
from benchwarden.result.comparison import Change


class Suspect(Model):
    """A commit of the first-parent history."""

    sha: str
    subject: str = ""
    probability: float = 0.0
    """That it is the first bad commit."""
    samples: int = 0
    value: float | None = None
    """Of the metric that was followed, on this commit's samples."""
    problem: str | None = None
    """Why it does not build or run. Unless that is what is sought, the commit was skipped."""


class Bisection(Model):
    """Where between a good and a bad commit the test broke."""

    answer: Literal["culprit", "range", "no real change", "undecided"]
    culprit: str | None = None
    candidates: list[str] = []
    """The commits among which the first bad one is, oldest first."""
    probability: float | None = None
    """That it is among them."""
    sought: Literal["metric", "build failure", "script failure"] = "metric"
    followed: Change | None = None
    """The metric and target that were followed, as they differ between the ends."""
    ends: list[Change] = []
    """All metrics between the ends. For "no real change", `unnoticed` says what it excludes."""
    commits: list[Suspect] = []
    """From the good end to the bad one, both included."""
