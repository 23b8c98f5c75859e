"""Any two stored results side by side. Only a run that compared them can judge significance."""

from benchwarden.report.text import difference, signed
from benchwarden.result.comparison import Comparison
from benchwarden.result.model import MetricValue, Result
from benchwarden.result.state import Outcome
from benchwarden_app.context import Work
from benchwarden_app.dashboard.queries.comparisons import between
from benchwarden_app.dashboard.queries.schemas import ApiModel, ApiResult
from benchwarden_app.store.runs import StoredResult


class MetricDifference(ApiModel):
    """One metric of one target and variant in both results. No test of significance is made."""

    metric: str
    variant: str
    target: str
    better: str
    """`higher`, `lower`, `same` or `none`."""
    base: MetricValue | None
    head: MetricValue | None
    """Null where a result does not have it."""

    @property
    def size(self) -> str:
        base, head = (each.value if each else None for each in (self.base, self.head))
        if base is None or head is None:
            return ""
        return signed(difference(base, head))

    @property
    def outcomes(self) -> tuple[Outcome | None, ...]:
        return tuple(each.outcome if each else None for each in (self.base, self.head))


class SideBySide(ApiModel):
    base: ApiResult
    head: ApiResult
    caveats: list[str]
    """What else differs between the two, apart from the code."""
    differences: list[MetricDifference]
    """First those whose cutoff one side meets and the other does not."""
    tested_in: int | None
    """The id of the latest result that compared these two commits, if any."""
    tested: Comparison | None
    """That result's comparison."""
    reversed_in: ApiResult | None
    """Failing that, a result that compared them the other way round."""


def side_by_side(work: Work, base: StoredResult, head: StoredResult) -> SideBySide:
    before, after = base.result, head.result
    found = _tested(work, base, head)
    tested = found if found and found.head == head.head else None
    return SideBySide(
        base=ApiResult.of(base),
        head=ApiResult.of(head),
        caveats=_caveats(before, after),
        differences=_differences(before, after),
        tested_in=tested.id if tested else None,
        tested=tested.result.comparison if tested else None,
        reversed_in=ApiResult.of(found) if found and not tested else None,
    )


def _differences(base: Result, head: Result) -> list[MetricDifference]:
    before, after = ({(v.metric, v.variant, v.target): v for v in r.metrics} for r in (base, head))
    better = {info.name: info.better for r in (base, head) for info in r.definition.metrics}
    found = [
        MetricDifference(
            metric=key[0],
            variant=key[1],
            target=key[2],
            better=better.get(key[0], "none"),
            base=before.get(key),
            head=after.get(key),
        )
        for key in after | before
    ]
    return sorted(found, key=lambda d: (d.base and d.base.passed) == (d.head and d.head.passed))


def _caveats(base: Result, head: Result) -> list[str]:
    one, other = base.definition, head.definition
    edited = base.test == head.test and one.hash and other.hash and one.hash != other.hash
    differing = {
        "They are results of different tests.": base.test != head.test,
        "They ran on different platforms.": base.run.platform != head.run.platform,
        "The test's definition differs between them.": edited,
        "They used different versions of the data.": one.data != other.data,
        "One of them is of untrusted code, which could have written any number.": not (
            base.run.trusted and head.run.trusted
        ),
        "A comparison may stop early, so the values may rest on different numbers of samples.": (
            base.comparison or head.comparison
        ),
    }
    return [caveat for caveat, holds in differing.items() if holds]


def _tested(work: Work, base: StoredResult, head: StoredResult) -> StoredResult | None:
    if (base.test, base.platform) != (head.test, head.platform):
        return None
    found = between(work, base.head, head.head, test=head.test, platform=head.platform)
    # Between results of the repository's own code, a fork's verdict does not count.
    has_fork = not (base.run.trusted and head.run.trusted)
    own = (each for each in found if each.state.has_verdict and (each.run.trusted or has_fork))
    return next((each for each in own if each.result.comparison), None)
