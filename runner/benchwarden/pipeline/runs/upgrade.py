"""Converts what version 0.1 stored about a test's inputs to a fingerprint."""

from collections.abc import Mapping, Sequence
from typing import Any

from benchwarden.definitions.definition import Definition
from benchwarden.execution.source import digest
from benchwarden.execution.worker.variables import toolchain_variables
from benchwarden.pipeline.runs.fingerprints import SETUP, build_items, code_items, file_items
from benchwarden.pipeline.runs.settings import RunContext
from benchwarden.result.capture import Capture
from benchwarden.result.fingerprint import CHECKSUM, Fingerprint, Part
from benchwarden.result.model import Result


def fingerprint_in(identity: Mapping[str, Any], test: Definition) -> Fingerprint | None:
    """The fingerprint in an old run.json, which listed some of a test's inputs itself."""
    if (settings := identity.get(f"the settings of {test.name}")) is None:
        return None
    folder = f"{test.name}/"
    files = {n.removeprefix(folder): sha for n, sha in identity.items() if n.startswith(folder)}
    changes = identity["the edits that are not committed"]
    return _partial(identity["the commit"], changes, settings, file_items(test.name, files))


def fingerprint_of_capture(capture: Capture, result: Result) -> Fingerprint:
    settings = (capture.build, capture.install, capture.python)
    files = file_items(result.test, capture.inputs)
    known = _partial(result.run.head, capture.changes, settings, files)
    known.parts["data"] = {f"the data {n}": to for n, to in result.definition.data.items() if to}
    known.parts["platform"] = {
        "the executor": result.environment.executor,
        SETUP: CHECKSUM + (capture.setup_checksum or ""),
    }
    return known


def _partial(
    commit: str | None, changes: str | None, settings: Sequence[object], files: dict[str, str]
) -> Fingerprint:
    parts: dict[Part, dict[str, str]] = {
        "code": code_items(commit, changes),
        "build": build_items(*settings),
        "definition": files,
    }
    return Fingerprint(parts=parts, is_partial=True)


def earlier_base_key(test: Definition, run: RunContext) -> str:
    """The key under which version 0.1 stored a base."""
    files = {name: sha for name, sha in run.inputs[test.name].items() if test.shapes_samples(name)}
    variables = run.variables(test)
    places = run.data_in_place(test)
    where = run.platform.model_dump(include={"executor", "queue", "setup", "env", "launcher"})
    key = {
        "code": run.info.head,
        "definition": [test.name, files, test.inherited],
        "parameters": [test.targets, test.variants],
        "data": {name: [str(path), test.keys.data[name].version] for name, path in places.items()},
        "platform": [run.settings.platform, where],
        "variables": [variables.own, toolchain_variables(variables.usual)],
    }
    return digest(key)[:24]
