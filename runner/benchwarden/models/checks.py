"""The results of a model's checks."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from benchwarden.definitions.model.checks import CheckStatus, Group, ModelCheck
from benchwarden.models.log import mask


@dataclass(frozen=True)
class CheckResult:
    reason: str = ""
    status: CheckStatus = CheckStatus.PASSED
    fix: str = ""
    log: str = ""
    value: float | dict[str, float] | None = None
    """A measurement, which the report gives in place of `true`."""


class Fault(Exception):
    """Something is wrong with the model, and not with the machine or the network."""

    def __init__(self, reason: str, fix: str, log: str = ""):
        super().__init__(reason)
        self.result = CheckResult(mask(reason), CheckStatus.FAILED, fix, mask(log))

    def as_warning(self) -> CheckResult:
        return replace(self.result, status=CheckStatus.WARNING)

    def during(self, occasion: str) -> "Fault":
        return type(self)(f"{occasion}: {self}", self.result.fix, self.result.log)


def warning(reason: str, fix: str) -> CheckResult:
    return CheckResult(mask(reason), CheckStatus.WARNING, fix)


def skipped(reason: str) -> CheckResult:
    return CheckResult(reason, CheckStatus.SKIPPED)


class CheckResults(dict[ModelCheck, CheckResult]):
    """An expected check counts as not passed until it has run."""

    def expect(self, *checks: ModelCheck) -> None:
        self.update(
            dict.fromkeys(checks, CheckResult("An earlier check failed.", CheckStatus.NOT_RUN))
        )

    @contextmanager
    def catching(self, *checks: ModelCheck) -> Iterator[None]:
        """A fault in the block ends it, and fails these checks."""
        try:
            yield
        except Fault as fault:
            self.update(dict.fromkeys(checks, fault.result))

    def judge(self, check: ModelCheck, how: Callable[[], CheckResult]) -> None:
        with self.catching(check):
            self[check] = how()

    def having(self, status: CheckStatus) -> list[ModelCheck]:
        return [check for check, result in self.items() if result.status is status]

    def are_ok(self, *checks: ModelCheck) -> bool:
        """Whether all of these ran, and none failed."""
        return all(
            self[each].status not in (CheckStatus.FAILED, CheckStatus.NOT_RUN) for each in checks
        )

    def by_group(self) -> dict[Group, dict[ModelCheck, CheckResult]]:
        groups = {group: {c: f for c, f in self.items() if c.group is group} for group in Group}
        return {group: found for group, found in groups.items() if found}


def quoted(value: object) -> str:
    """Quote a user's value, shortened for a message."""
    if isinstance(value, list | dict):
        return "a list" if isinstance(value, list) else "a mapping"
    text = " ".join(mask(str(value)).split())
    return f"'{text if len(text) <= 60 else text[:59] + '…'}'"
