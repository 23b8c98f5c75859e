"""The levels that run the model, each of which waits for the one before it to hold."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace

from benchwarden.definitions.model.checks import CheckStatus, Level
from benchwarden.models.checks import CheckResults
from benchwarden.models.levels import deep, shallow, surface
from benchwarden.models.levels.inspection import WEIGHTS, Package
from benchwarden.models.request import LoadedRequest
from benchwarden.models.starting import START, size_check, start


def run_levels(
    request: LoadedRequest,
    package: Package | None,
    results: CheckResults,
    save_plot: Callable[[bytes], None],
) -> None:
    level = request.level
    results.expect(size_check(request), START, *surface.CHECKS)
    results.expect(*shallow.CHECKS if level.includes(Level.SHALLOW) else ())
    results.expect(*deep.CHECKS if level.includes(Level.DEEP) else ())
    if package is None:
        return
    with ExitStack() as clean_up:
        model = None
        with results.catching(START):
            model = start(request, package, results, clean_up)
        if not (model and (example := surface.surface(model, results))):
            _point_to_missing_weights(results)
            return
        if not level.includes(Level.SHALLOW):
            return
        trials = shallow.Shallow(model, results, example)
        if (whole := trials.run()) is None:
            return
        goes_on = level.includes(Level.DEEP) and results.are_ok(*shallow.CONSISTENCY)
        if goes_on and (costs := deep.deep(model, results)):
            from benchwarden.models.reports.plot import draw_plot

            save_plot(draw_plot(request.id, costs))
        # Last, since it may bring a server down.
        results[shallow.INVALID] = trials.with_invalid(whole)


def _point_to_missing_weights(results: CheckResults) -> None:
    run, weights = results[surface.RUN], results[WEIGHTS]
    if run.status is CheckStatus.FAILED and weights.status is CheckStatus.WARNING:
        results[surface.RUN] = replace(run, fix=f"Its weights seem to be missing. {weights.fix}")
