"""Making a model ready to run: its environment, its container, or the server that has it."""

import time
from contextlib import ExitStack, closing
from functools import cache

from benchwarden.definitions.model.checks import CheckGroup
from benchwarden.errors import PlatformError
from benchwarden.models.checks import CheckResult, CheckResults, Fault, ModelCheck, skipped, warning
from benchwarden.models.environments.environment import ModelEnvironment
from benchwarden.models.levels.inspection import Package
from benchwarden.models.levels.ready_model import ReadyModel
from benchwarden.models.package.files import megabytes
from benchwarden.models.request import LoadedRequest
from benchwarden.models.routes.containers import container_for
from benchwarden.models.routes.script import Route, RunScript
from benchwarden.words import duration, listing

START = ModelCheck(CheckGroup.RUN, "model_setup", "Setting up")
_ENVIRONMENT_SIZE = ModelCheck(CheckGroup.SIZES, "environment_size_mb", "Environment")
_IMAGE_SIZE = ModelCheck(CheckGroup.SIZES, "image_size_mb", "Image")


def size_check(request: LoadedRequest) -> ModelCheck:
    return _IMAGE_SIZE if request.from_image else _ENVIRONMENT_SIZE


def start(
    request: LoadedRequest, package: Package, results: CheckResults, clean_up: ExitStack
) -> ReadyModel:
    @cache
    def environment() -> ModelEnvironment:
        made = ModelEnvironment(request, package.recipe, package.folder)
        if request.remove:
            clean_up.callback(made.remove)
        made.provide()
        return made

    def direct() -> Route:
        return RunScript(request, package, environment()).direct

    if request.is_served:
        route, as_job = _serve(request, package, results, clean_up)
        return ReadyModel(request, package, route, direct, as_job)
    results[_ENVIRONMENT_SIZE] = _size(environment().size())
    results[START] = CheckResult(f"An environment of Python {package.recipe.python}.")
    if left_out := environment().left_out:
        results[START] = warning(
            f"Its calls of {listing(left_out)} were left out, so as not to change this machine.",
            "If the model needs those packages, install them, or use --from_dockerhub.",
        )
    return ReadyModel(request, package, RunScript(request, package, environment()).batched, direct)


def _serve(
    request: LoadedRequest, package: Package, results: CheckResults, clean_up: ExitStack
) -> tuple[Route, Route]:
    from benchwarden.models.routes.server import ModelServer

    names, limit = [column.name for column in package.columns], request.run_limit
    if request.url:
        server = clean_up.enter_context(closing(ModelServer(request.url, names, limit)))
        if problem := server.problem():
            raise PlatformError(f"no model answers at {request.url}: {problem}. Check the address.")
        results[_ENVIRONMENT_SIZE] = skipped("The model is served elsewhere.")
    else:
        container = container_for(request, package.folder.parent, clean_up)
        results[_IMAGE_SIZE] = _size(container.pull())
        url, deadline = f"http://127.0.0.1:{container.start()}", time.monotonic() + limit
        server = clean_up.enter_context(
            closing(ModelServer(url, names, limit, container.peak_bytes))
        )
        while server.problem():
            if not container.is_running():
                raise Fault("The container ended at once.", "Mend what it logs.", container.log())
            if time.monotonic() > deadline:
                problem = f"The container's server did not answer within {duration(limit)}."
                raise Fault(problem, "If it only needs longer, raise --timeout.", container.log())
            time.sleep(0.3)
    results[START] = CheckResult("The server answers.")
    return server.run, server.run_as_job


def _size(size: int) -> CheckResult:
    return CheckResult(f"{megabytes(size):,} MB", value=megabytes(size))
