"""Making a model ready to run in its environment, container or server, and running it."""

import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache, cached_property

from benchwarden.definitions.model.checks import Group, ModelCheck
from benchwarden.errors import PlatformError
from benchwarden.models.checks import CheckResult, CheckResults, Fault, skipped, warning
from benchwarden.models.environments.environment import ModelEnvironment
from benchwarden.models.hub import InputKind
from benchwarden.models.levels.agreement import ValuesDiffer, agreement
from benchwarden.models.levels.inspection import Package, size_result
from benchwarden.models.package import columns as declared
from benchwarden.models.package.columns import ModelColumn
from benchwarden.models.package.metadata import listed
from benchwarden.models.package.sheets import Sheet
from benchwarden.models.request import LoadedRequest
from benchwarden.models.routes.containers import container_for
from benchwarden.models.routes.inputs import ModelInputs, as_list, read_inputs, standard_inputs
from benchwarden.models.routes.script import ModelRun, ModelScript, Route
from benchwarden.words import duration, listing

START = ModelCheck(Group.RUN, "model_setup", "Setting up")
ENVIRONMENT_SIZE = ModelCheck(Group.SIZES, "environment_size_mb", "Environment")
IMAGE_SIZE = ModelCheck(Group.SIZES, "image_size_mb", "Image")
_MIN_INPUTS_FOR_A_VALUE = 10
"""A few inputs may all lie outside a model's domain, but not this many."""


@dataclass(frozen=True)
class ReadyModel:
    request: LoadedRequest
    package: Package
    route: Route
    """The usual way to run it: through its server, or else through `run.sh` as a server would."""
    script: Callable[[], ModelScript]
    """This is a function, so that a served model's environment is built only if it is needed."""
    as_job: Route | None = None

    @cached_property
    def input_kind(self) -> InputKind | None:
        """It is None for a model of pairs or sets, since the hub has only single inputs."""
        dimension = self.package.metadata.get("Input Dimension")
        if isinstance(dimension, int) and dimension > 1:
            return None
        kinds, named = self.request.hub.inputs, listed(self.package.metadata, "Input")
        return next((kinds[n] for n in named if isinstance(n, str) and n in kinds), None)

    @cached_property
    def inputs(self) -> list[str]:
        """Take the user's inputs, the hub's for this kind of model, or else the example's."""
        if self.request.inputs:
            return read_inputs(self.request.inputs)
        kind = self.input_kind
        return standard_inputs(kind) if kind else self.package.example_input.column(0)

    @property
    def varies_as(self) -> str | None:
        """The metadata value, such as Variable, that lets its outputs differ between runs."""
        exempt = self.request.hub.agreement.exempt.items()
        return next((to for f, to in exempt if to in listed(self.package.metadata, f)), None)

    def run(self, inputs: ModelInputs, route: Route | None = None) -> ModelRun:
        """Run the model, and require a row of the declared columns for each input."""
        run = (route or self.route)(inputs)
        declared.require_names(run.output, self.package.columns, "the output")
        count = len(as_list(inputs))
        declared.require_rows(run.output, self.package.columns, count, "the output")
        if count >= _MIN_INPUTS_FOR_A_VALUE:
            declared.require_values(run.output, "the output")
        return run

    def compare(
        self,
        first: Sheet,
        second: Sheet,
        between: str,
        fix: str,
        columns: Sequence[ModelColumn] = (),
        is_permittable: bool = False,
    ) -> CheckResult:
        limits = self.request.hub.agreement
        try:
            return agreement(first, second, columns or self.package.columns, limits, between, fix)
        except ValuesDiffer as fault:
            if is_permittable and self.request.permissive:
                return fault.as_warning()
            raise


def start(
    request: LoadedRequest, package: Package, results: CheckResults, clean_up: ExitStack
) -> ReadyModel:
    @cache
    def script() -> ModelScript:
        environment = ModelEnvironment(request, package.recipe, package.folder)
        online = request.hub.sources.online.items()
        if environment.is_offline and any(to in listed(package.metadata, f) for f, to in online):
            raise PlatformError(
                f"{request.id} asks a web service, and its sandbox has no network, so it has no "
                "verdict. If it may use the network, add --network."
            )
        if request.remove:
            clean_up.callback(environment.remove)
        environment.provide()
        return ModelScript(request, package.folder, package.example_input.names, environment)

    if request.is_served:
        route, as_job = _serve(request, package, results, clean_up)
        return ReadyModel(request, package, route, script, as_job)
    results[ENVIRONMENT_SIZE] = size_result(script().environment.size())
    results[START] = CheckResult(f"An environment of Python {package.recipe.python}.")
    if left_out := script().environment.left_out:
        results[START] = warning(
            f"Its calls of {listing(left_out)} were left out, so as not to change this machine.",
            "If the model needs those packages, install them, or use --from_dockerhub.",
        )
    return ReadyModel(request, package, script().batched, script)


def _serve(
    request: LoadedRequest, package: Package, results: CheckResults, clean_up: ExitStack
) -> tuple[Route, Route]:
    from benchwarden.models.routes.server import ModelServer

    names, limit = [column.name for column in package.columns], request.run_limit
    if request.url:
        server = ModelServer(request.url, names, limit)
        clean_up.callback(server.close)
        if problem := server.problem():
            raise PlatformError(f"no model answers at {request.url}: {problem}. Check the address.")
        results[ENVIRONMENT_SIZE] = skipped("The model is served elsewhere.")
    else:
        container = container_for(request, package.folder.parent, clean_up)
        results[IMAGE_SIZE] = size_result(container.pull())
        url, deadline = f"http://127.0.0.1:{container.start()}", time.monotonic() + limit
        server = ModelServer(url, names, limit, container.peak_bytes)
        clean_up.callback(server.close)
        while server.problem():
            if not container.is_running():
                raise Fault("The container ended at once.", "Fix what it logs.", container.log())
            if time.monotonic() > deadline:
                problem = f"The container's server did not answer within {duration(limit)}."
                raise Fault(problem, "If it only needs longer, raise --timeout.", container.log())
            time.sleep(0.3)
    results[START] = CheckResult("The server answers.")
    return server.run, server.run_as_job
