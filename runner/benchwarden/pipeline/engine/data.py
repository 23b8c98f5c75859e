"""Provides a test's data on the driver's machine, since nodes often have no network."""

import os
from collections.abc import Generator
from dataclasses import replace
from functools import partial
from pathlib import Path

from benchwarden.definitions.definition import Definition
from benchwarden.errors import PlatformError
from benchwarden.execution.cache import Entry
from benchwarden.execution.download import Downloader, DownloadFailed
from benchwarden.execution.source import digest
from benchwarden.execution.steps import StepFailed
from benchwarden.execution.worker.secrets import without_logins
from benchwarden.pipeline.engine.workspace import Workspace
from benchwarden.pipeline.runs.settings import Progress, RunContext
from benchwarden.result.model import FailedStep
from benchwarden.result.state import State


def provide_data(
    workspace: Workspace, progress: Progress
) -> Generator[float, None, dict[str, Path]]:
    """Returns where each download is."""
    test, run = workspace.as_defined, workspace.run
    downloads, paths = run.downloads(test), run.data_in_place(test)
    for name in test.keys.data:
        if name not in downloads and not (name in paths and paths[name].exists()):
            where = f"at {paths[name]} " if name in paths else ""
            raise _failure(name, f"is not {where}on this machine", test)
    places = {}
    for name, data in downloads.items():
        # A given file is checked even if the download is cached, or it would be ignored silently.
        copy = _local_copy(name, test, run)
        stamp = copy and [str(copy), copy.stat().st_size, copy.stat().st_mtime_ns]
        entry = run.cache.entry("downloads", digest([data.content, stamp]))
        with (yield from entry.lock().when_free()):
            if entry.needs_making():
                _fetch(name, copy, entry, workspace, progress)
        places[name] = entry.path / data.local_name
    return places


def _local_copy(name: str, test: Definition, run: RunContext) -> Path | None:
    """The file that takes the URL's place. If all versions have one path, it is the head's."""
    is_heads = name in test.superseded_data and "{version}" not in str(run.data.get(name))
    return None if is_heads else run.path_of(name, test.keys.data[name])


def _fetch(
    name: str, copy: Path | None, entry: Entry, workspace: Workspace, progress: Progress
) -> None:
    test, run = workspace.as_defined, workspace.run
    doing = f"{'checking' if copy else 'downloading'} {name}"
    progress.step(test.name, doing)
    report = partial(progress.advance, test.name, doing)
    downloader = Downloader(_machines_variables(run, test), run.info.trusted, report)
    try:
        entry.begin()
        downloader.fetch(test.keys.data[name], entry.path, copy)
        entry.mark_ready()
    except DownloadFailed as failure:
        raise _failure(name, f"cannot be used: {failure}", test) from None
    finally:
        if not entry.is_ready:
            entry.clear()


def _machines_variables(run: RunContext, test: Definition) -> dict[str, str]:
    """A platform's `setup` may name the proxy. A stranger's commit must not."""
    variables = run.variables(test)
    if run.info.trusted:
        return {**os.environ, **variables.of_machine()}
    env = variables.downloads() | replace(variables, own={}).of_machine()
    return {name: without_logins(value) for name, value in env.items()}


def _failure(name: str, problem: str, test: Definition) -> Exception:
    if name not in test.superseded_data:
        return PlatformError(f"the data '{name}' {problem}.")
    # An earlier version may be gone for good, which must not keep the change from a verdict.
    step = FailedStep(name=f"Getting the earlier '{name}'", command="", reason=f"it {problem}")
    return StepFailed(State.BUILD_FAILED, step)
