"""The levels that run the model, each of which waits for the one before it to hold."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace

from benchwarden.definitions.model_levels import Level, Outcome
from benchwarden.models import deep, shallow, surface
from benchwarden.models.findings import Findings
from benchwarden.models.inspection import WEIGHTS, Package
from benchwarden.models.request import Request
from benchwarden.models.starting import START, size_check, start


def run_levels(
    request: Request,
    package: Package | None,
    findings: Findings,
    save_plot: Callable[[bytes], None],
) -> None:
    level = request.level
    findings.expect(size_check(request), START, *surface.CHECKS)
    findings.expect(*shallow.CHECKS if level.includes(Level.SHALLOW) else ())
    findings.expect(*deep.CHECKS if level.includes(Level.DEEP) else ())
    if package is None:
        return
    with ExitStack() as clean_up:
        subject = None
        with findings.blaming(START):
            subject = start(request, package, findings, clean_up)
        if not (subject and (example := surface.surface(subject, findings))):
            _suspect_the_weights(findings)
            return
        if not level.includes(Level.SHALLOW):
            return
        trials = shallow.Shallow(subject, findings, example)
        if (whole := trials.run()) is None:
            return
        goes_on = level.includes(Level.DEEP) and findings.hold(*shallow.CONSISTENCY)
        if goes_on and (costs := deep.deep(subject, findings)):
            from benchwarden.models.plot import draw_plot

            save_plot(draw_plot(request.id, costs))
        # Last, since it may bring a server down.
        findings[shallow.INVALID] = trials.with_invalid(whole)


def _suspect_the_weights(findings: Findings) -> None:
    run, weights = findings[surface.RUN], findings[WEIGHTS]
    if run.outcome is Outcome.FAILED and weights.outcome is Outcome.WARNING:
        findings[surface.RUN] = replace(run, mend=f"Its weights seem to be missing. {weights.mend}")
