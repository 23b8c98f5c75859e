"""A test directory with `model:`, as an ordinary test.

Each model is a target, its one sample is `benchwarden test-model`, and each group of checks is
a metric that allows no failure.
"""

import os
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from benchwarden.definitions.cutoffs.limits import Limits
from benchwarden.definitions.cutoffs.table import REST, CutoffRow, Cutoffs
from benchwarden.definitions.definition import Definition
from benchwarden.definitions.file_names import missing_file
from benchwarden.definitions.metrics import Metric
from benchwarden.definitions.model.checks import ID, CheckGroup
from benchwarden.definitions.model.keys import ModelKeys
from benchwarden.definitions.project import Project
from benchwarden.definitions.schema import TestKeys
from benchwarden.definitions.yaml_file import YamlFile
from benchwarden.science.bounds import Amount

_GIVEN_BY_MODEL = (
    *("targets", "variants", "samples", "command", "metrics", "columns", "deterministic"),
    *("resample", "install", "python", "allowed_misses", "allowed_failed_samples"),
    "expected_failures",
)
_PLAIN_FLAGS = ("url", "version", "owner", "bucket", "image", "engine")
_FOR_DOWNLOADS = ("CONDARC", "GIT_SSL_CAINFO", "DOCKER_HOST")
"""Beyond the mirrors and proxies that any installation gets."""


@dataclass(frozen=True)
class ModelDefinition(Definition):
    def limits(self, recorded: dict[str, Metric] | None = None) -> Limits:
        """The test's own cutoffs, such as on time, and none but 0 for each group of checks."""
        own = self.cutoffs or Cutoffs(self.file.path, 1, [], {}, has_targets=True)
        strict = {f"max_{g.metric}": Amount(0) for g in CheckGroup if g.metric in self.metrics}
        rows = {(REST, REST): CutoffRow(own.header_line, {}, {})} | own.rows
        rows = {key: row._replace(amounts=row.amounts | strict) for key, row in rows.items()}
        columns = list(dict.fromkeys([*own.columns, *strict]))
        cutoffs = Cutoffs(own.path, own.header_line, columns, rows, own.has_targets)
        return Definition.limits(replace(self, cutoffs=cutoffs), recorded)


def expanded(keys: TestKeys, model: ModelKeys, file: YamlFile, project: Project) -> TestKeys:
    """The keys that `model:` stands for."""
    for key in keys.model_fields_set.intersection(_GIVEN_BY_MODEL):
        raise file.error(f"a test of a model has no use for '{key}'. Remove it.", key)
    words = ["{python} -m benchwarden test-model", *_subject(model, file, project)]
    words += _settings(model, file)
    words += (f"--env {name}" for name in project.settings.env | keys.env)
    update = {
        "targets": _targets(model, file),
        "command": " ".join([*words, "--work {work} --table {output}"]),
        "deterministic": True,
        "keep": [*keys.keep, "*-test.*"],
        "env": dict.fromkeys(_FOR_DOWNLOADS) | keys.env,
        # The command needs benchwarden's own Python, and a remote model none of the project's code.
        "install": None,
        "python": None,
    }
    if model.path is None:
        update["build"] = keys.build
    return keys.model_copy(update=update)


def _targets(model: ModelKeys, file: YamlFile) -> list[str]:
    ids = [*filter(None, [model.id]), *model.ids]
    if twice := next((id for at, id in enumerate(ids) if id in ids[:at]), None):
        raise file.error(f"'{twice}' is listed twice. Remove one of them.", "model", "ids")
    if ids[1:] and (model.path or model.url):
        raise file.error("a 'path' or a 'url' is of one model. List one id, or none.", "model")
    if model.path is None and not ids:
        raise file.error("which model? Give it a 'path', or list 'ids'.", "model")
    name = Path(model.path or "").name
    return ids or [name if ID.fullmatch(name) else "model"]


def _subject(model: ModelKeys, file: YamlFile, project: Project) -> Iterator[str]:
    if model.id or model.ids:
        yield "{target}"
    yield f"--{model.level}"
    if model.path is not None:
        if model.source in ("github", "s3"):
            raise file.error("'path' and 'source' each say where the model is. Keep one.", "model")
        yield f"--from_dir {_model_folder(model.path, file, project)}"
    if model.url and model.source == "dockerhub":
        raise file.error("'url' and 'source' each say where the model runs. Keep one.", "model")
    if model.source:
        yield f"--from_{model.source}"


def _settings(model: ModelKeys, file: YamlFile) -> Iterator[str]:
    yield from (f"--{key}" for key in ("permissive", "remove") if getattr(model, key))
    for key in _PLAIN_FLAGS:
        if value := getattr(model, key):
            is_folder = key == "owner" and value.startswith(".")
            yield f"--{key} {_below('{source}', value) if is_folder else shlex.quote(value)}"
    for key in ("timeout", "setup_timeout"):
        if seconds := getattr(model, key):
            yield f"--{key} {seconds:.3f}".rstrip("0").rstrip(".") + "s"
    for key in ("hub", "inputs"):
        if name := getattr(model, key):
            if problem := missing_file(file.path.parent, name):
                raise file.error(problem, "model", key)
            yield f"--{key} {_below('{test}', name)}"


def _model_folder(path: str, file: YamlFile, project: Project) -> str:
    """From the project's root, unless it leads to a model from the test directory."""
    beside = Path(os.path.normpath(file.path.parent / path))
    if any(beside.glob("metadata.*")):
        if beside.is_relative_to(project.root):
            return _below("{source}", str(beside.relative_to(project.root)))
        return _below("{test}", path)
    if not (project.root / path).is_dir():
        raise file.error(f"no folder '{path}' in the project.", "model", "path")
    return _below("{source}", path)


def _below(placeholder: str, path: str) -> str:
    if Path(path).is_absolute():
        return shlex.quote(path)
    return f"{placeholder}/{shlex.quote(path)}".removesuffix("/.")
