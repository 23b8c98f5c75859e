"""Checks, and what each came to."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import NamedTuple

from benchwarden.definitions.model_levels import Group, Outcome
from benchwarden.models.masking import mask

Number = float | dict[str, float]


class Check(NamedTuple):
    group: Group
    key: str
    """In the JSON report."""
    title: str


@dataclass(frozen=True)
class Finding:
    reason: str = ""
    outcome: Outcome = Outcome.PASSED
    mend: str = ""
    log: str = ""
    value: Number | None = None
    """What was measured, which stands in the report in place of `true`."""


class Fault(Exception):
    """Something is wrong with the model, and not with the machine or the network."""

    def __init__(self, reason: str, mend: str, log: str = ""):
        super().__init__(reason)
        self.finding = Finding(mask(reason), Outcome.FAILED, mend, mask(log))

    def as_warning(self) -> Finding:
        return replace(self.finding, outcome=Outcome.WARNING)

    def during(self, occasion: str) -> "Fault":
        return type(self)(f"{occasion}: {self}", self.finding.mend, self.finding.log)


def warning(reason: str, mend: str) -> Finding:
    return Finding(mask(reason), Outcome.WARNING, mend)


def skipped(reason: str) -> Finding:
    return Finding(reason, Outcome.SKIPPED)


class Findings(dict[Check, Finding]):
    """A check that is expected counts against the model until it has run."""

    def expect(self, *checks: Check) -> None:
        self.update(dict.fromkeys(checks, Finding("An earlier check failed.", Outcome.CUT_OFF)))

    @contextmanager
    def blaming(self, *checks: Check) -> Iterator[None]:
        """A fault in the block ends it, and fails these checks."""
        try:
            yield
        except Fault as fault:
            self.update(dict.fromkeys(checks, fault.finding))

    def judge(self, check: Check, how: Callable[[], Finding]) -> None:
        with self.blaming(check):
            self[check] = how()

    def having(self, outcome: Outcome) -> list[Check]:
        return [check for check, finding in self.items() if finding.outcome is outcome]

    def hold(self, *checks: Check) -> bool:
        """Whether all of these ran, and none failed."""
        return all(self[each].outcome not in (Outcome.FAILED, Outcome.CUT_OFF) for each in checks)

    def by_group(self) -> dict[Group, dict[Check, Finding]]:
        groups = {group: {c: f for c, f in self.items() if c.group is group} for group in Group}
        return {group: found for group, found in groups.items() if found}


def quoted(value: object) -> str:
    """A user's value, short enough for a message."""
    if isinstance(value, list | dict):
        return "a list" if isinstance(value, list) else "a mapping"
    text = " ".join(mask(str(value)).split())
    return f"'{text if len(text) <= 60 else text[:59] + '…'}'"
