"""Making a model ready to run: its environment, its container, or the server that has it."""

import time
from contextlib import ExitStack, closing
from functools import cache

from benchwarden.definitions.model_levels import Group
from benchwarden.errors import PlatformError
from benchwarden.models.containers import container_for
from benchwarden.models.environment import Environment
from benchwarden.models.findings import Check, Fault, Finding, Findings, skipped, warning
from benchwarden.models.folders import megabytes
from benchwarden.models.inspection import Package
from benchwarden.models.request import Request
from benchwarden.models.routes import Route, Script
from benchwarden.models.subject import Subject
from benchwarden.words import duration, listing

START = Check(Group.RUN, "model_setup", "Setting up")
_ENVIRONMENT_SIZE = Check(Group.SIZES, "environment_size_mb", "Environment")
_IMAGE_SIZE = Check(Group.SIZES, "image_size_mb", "Image")


def size_check(request: Request) -> Check:
    return _IMAGE_SIZE if request.from_image else _ENVIRONMENT_SIZE


def start(request: Request, package: Package, findings: Findings, clean_up: ExitStack) -> Subject:
    @cache
    def environment() -> Environment:
        made = Environment(request, package.recipe, package.folder)
        if request.remove:
            clean_up.callback(made.remove)
        made.provide()
        return made

    def direct() -> Route:
        return Script(request, package, environment()).direct

    if request.is_served:
        route, as_job = _serve(request, package, findings, clean_up)
        return Subject(request, package, route, direct, as_job)
    findings[_ENVIRONMENT_SIZE] = _size(environment().size())
    findings[START] = Finding(f"An environment of Python {package.recipe.python}.")
    if left_out := environment().left_out:
        findings[START] = warning(
            f"Its calls of {listing(left_out)} were left out, so as not to change this machine.",
            "If the model needs those packages, install them, or use --from_dockerhub.",
        )
    return Subject(request, package, Script(request, package, environment()).batched, direct)


def _serve(
    request: Request, package: Package, findings: Findings, clean_up: ExitStack
) -> tuple[Route, Route]:
    from benchwarden.models.server import Server

    names, limit = [column.name for column in package.columns], request.run_limit
    if request.url:
        server = clean_up.enter_context(closing(Server(request.url, names, limit)))
        if trouble := server.trouble():
            raise PlatformError(f"no model answers at {request.url}: {trouble}. Check the address.")
        findings[_ENVIRONMENT_SIZE] = skipped("The model is served elsewhere.")
    else:
        container = container_for(request, package.folder.parent, clean_up)
        findings[_IMAGE_SIZE] = _size(container.pull())
        url, deadline = f"http://127.0.0.1:{container.start()}", time.monotonic() + limit
        server = clean_up.enter_context(closing(Server(url, names, limit, container.peak_bytes)))
        while server.trouble():
            if not container.is_running():
                raise Fault("The container ended at once.", "Mend what it logs.", container.log())
            if time.monotonic() > deadline:
                problem = f"The container's server did not answer within {duration(limit)}."
                raise Fault(problem, "If it only needs longer, raise --timeout.", container.log())
            time.sleep(0.3)
    findings[START] = Finding("The server answers.")
    return server.run, server.run_as_job


def _size(size: int) -> Finding:
    return Finding(f"{megabytes(size):,} MB", value=megabytes(size))
