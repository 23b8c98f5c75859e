"""The order of the levels that run the model. Each needs the one before it to pass."""

from contextlib import ExitStack
from dataclasses import replace

from benchwarden.definitions.model.checks import CheckStatus
from benchwarden.definitions.model.request import Level
from benchwarden.models.checks import CheckResults
from benchwarden.models.levels import deep, shallow, surface
from benchwarden.models.levels.inspection import WEIGHTS, Package
from benchwarden.models.levels.ready_model import ENVIRONMENT_SIZE, IMAGE_SIZE, START, start
from benchwarden.models.request import LoadedRequest


def run_levels(
    request: LoadedRequest, package: Package | None, results: CheckResults
) -> list[deep.Cost]:
    """Return the costs that the deep level measured, if it ran."""
    results.expect(IMAGE_SIZE if request.from_image else ENVIRONMENT_SIZE, START, *surface.CHECKS)
    for level, checks in ((Level.SHALLOW, shallow.CHECKS), (Level.DEEP, deep.CHECKS)):
        if request.level.includes(level):
            results.expect(*checks)
    if package is None:
        return []
    with ExitStack() as clean_up:
        model, costs = None, []
        with results.catching(START):
            model = start(request, package, results, clean_up)
        if not (model and (example := surface.surface(model, results))):
            _point_to_missing_weights(results)
            return []
        if request.level is Level.SURFACE:
            return []
        trials = shallow.Shallow(model, results, example)
        if (whole := trials.run()) is None:
            return []
        if request.level is Level.DEEP and results.are_ok(*shallow.CONSISTENCY):
            costs = deep.deep(model, results)
        # This check comes last, since it may crash a server.
        results[shallow.INVALID] = trials.with_invalid(whole)
        return costs


def _point_to_missing_weights(results: CheckResults) -> None:
    run, weights = results[surface.RUN], results[WEIGHTS]
    if run.status is CheckStatus.FAILED and weights.status is CheckStatus.WARNING:
        results[surface.RUN] = replace(run, fix=f"Its weights seem to be missing. {weights.fix}")
