"""Results to post, made without running anything."""

from datetime import UTC, datetime

from benchwarden.result.model import DefinitionInfo, MetricValue, Result, RunInfo

HEAD = "a" * 40
NEWER = "b" * 40


def result(test="lj", state="passed", head=HEAD, platform=None, debug=False, **fields):
    started = datetime(2026, 1, 1, tzinfo=UTC)
    return Result(
        test=test,
        state=state,
        run=RunInfo(id="run", head=head, platform=platform, debug=debug, started=started),
        definition=DefinitionInfo(cutoffs_file=f"scientific/{test}/cutoffs"),
        **{"reason": f"The test is {state}."} | fields,
    )


def miss(target="LJ13", line=2, **fields):
    usual = {"variant": "default", "metric": "hit_rate", "value": 0.25, "outcome": "missed"}
    return MetricValue(target=target, line=line, cutoff=0.8, at_least=0.8, **usual | fields)
