"""Turning a test with `model:` into an ordinary test.

Each model is a target, its one sample runs `benchwarden test-model`, and each group of checks is
a metric that allows no failure.
"""

import os
import shlex
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

from benchwarden.definitions.cutoffs.limits import Limits
from benchwarden.definitions.cutoffs.table import REST, CutoffRow, Cutoffs
from benchwarden.definitions.definition import Definition
from benchwarden.definitions.file_names import missing_file
from benchwarden.definitions.metrics import Metric
from benchwarden.definitions.model.checks import CheckRow, CheckStatus, Group
from benchwarden.definitions.model.request import ID, Level, ModelRequest
from benchwarden.definitions.project import Project
from benchwarden.definitions.schema import ModelKeys, TestKeys
from benchwarden.definitions.yaml_file import YamlFile
from benchwarden.science.bounds import Amount, Better
from benchwarden.science.frame import Undefined
from benchwarden.science.measures.measure import bind_own
from benchwarden.words import listing

_GIVEN_BY_MODEL = (
    *("targets", "variants", "samples", "command", "metrics", "columns", "deterministic"),
    *("max_samples", "resample", "install", "python", "allowed_misses", "allowed_failed_samples"),
    *("expected_failures", "environment", "prepare"),
)
_SAME_IN_REQUEST = {
    "level",
    "engine",
    "owner",
    "bucket",
    "image",
    "permissive",
    "remove",
    "network",
}
_FOR_DOWNLOADS = ("CONDARC", "GIT_SSL_CAINFO", "DOCKER_HOST")
"""A download needs these besides the mirrors and proxies that any installation gets."""
Columns = Mapping[str, Any]


@dataclass(frozen=True)
class ModelDefinition(Definition):
    def limits(self, recorded: dict[str, Metric] | None = None) -> Limits:
        """Add a cutoff of 0 failures for each group of checks to the test's own cutoffs."""
        own = self.cutoffs or Cutoffs(self.file.path, 1, [], {}, has_targets=True)
        strict = {f"max_{g.metric}": Amount(0) for g in Group if g.metric in self.metrics}
        for_all = {(REST, REST): CutoffRow(own.header_line, {}, {})} | own.by_platform.get(REST, {})
        by_platform = {
            name: {key: row._replace(amounts=row.amounts | strict) for key, row in rows.items()}
            for name, rows in (own.by_platform | {REST: for_all}).items()
        }
        columns = list(dict.fromkeys([*own.columns, *strict]))
        cutoffs = replace(own, columns=columns, by_platform=by_platform).on(own.platform)
        return Definition.limits(replace(self, cutoffs=cutoffs), recorded)


def expanded(keys: TestKeys, model: ModelKeys, file: YamlFile, project: Project) -> TestKeys:
    """Fill in the ordinary keys that `model:` stands for."""
    if unused := sorted(keys.model_fields_set.intersection(_GIVEN_BY_MODEL)):
        raise file.error(f"a test of a model has no use for '{unused[0]}'. Remove it.", unused[0])
    request = _request(model, file, [*project.settings.env | keys.env])
    words = ["{python} -m benchwarden test-model"]
    if model.id or model.ids:
        words.append("{target}")
    words += ["--request", shlex.quote(request.as_json())]
    words += (f"--path {name}={path}" for name, path in _paths(model, file, project))
    update = {
        "targets": _targets(model, file),
        "command": " ".join([*words, "--work {work} --table {output}"]),
        "deterministic": True,
        "keep": [*keys.keep, "*-test.*"],
        "env": dict.fromkeys(_FOR_DOWNLOADS) | keys.env,
        # The command needs benchwarden's own Python.
        "environment": None,
        "install": None,
        "python": None,
    }
    if model.path is None:
        # A remote model does not need the project's build.
        update["build"] = keys.build
    return keys.model_copy(update=update)


def _targets(model: ModelKeys, file: YamlFile) -> list[str]:
    ids = [*filter(None, [model.id]), *model.ids]
    if twice := next((id for at, id in enumerate(ids) if id in ids[:at]), None):
        raise file.error(f"'{twice}' is listed twice. Remove one of them.", "model", "ids")
    if ids[1:] and (model.path or model.url):
        raise file.error("'path' and 'url' are for one model. List one id, or none.", "model")
    if model.path is None and not ids:
        raise file.error("which model? Give it a 'path', or list 'ids'.", "model")
    name = Path(model.path or "").name
    return ids or [name if ID.fullmatch(name) else "model"]


def _request(model: ModelKeys, file: YamlFile, variables: list[str]) -> ModelRequest:
    if model.path is not None and model.source in ("github", "s3"):
        raise file.error("'path' and 'source' each say where the model is. Keep one.", "model")
    if model.url and model.source == "dockerhub":
        raise file.error("'url' and 'source' each say where the model runs. Keep one.", "model")
    return ModelRequest(
        **model.model_dump(include=_SAME_IN_REQUEST),
        from_s3=model.source == "s3",
        from_image=model.source == "dockerhub",
        url=model.url or None,
        version=model.version or None,
        variables=tuple(variables),
        run_limit=model.timeout or ModelRequest.run_limit,
        setup_limit=model.setup_timeout or ModelRequest.setup_limit,
    )


def _paths(model: ModelKeys, file: YamlFile, project: Project) -> Iterator[tuple[str, str]]:
    """Yield each field of the request that is a path, and that path as a word of shell."""
    if model.path is not None:
        yield "folder", _model_folder(model.path, file, project)
    if model.owner and model.owner.startswith("."):
        yield "owner", _below("{source}", model.owner)
    for field, key in (("hub_file", "hub"), ("inputs", "inputs")):
        if name := getattr(model, key):
            if problem := missing_file(file.path.parent, name):
                raise file.error(problem, "model", key)
            yield field, _below("{test}", name)


def _model_folder(path: str, file: YamlFile, project: Project) -> str:
    """The path starts at the test directory if a model is there, or else at the project's root."""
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


def model_metrics(model: ModelKeys) -> dict[str, Metric]:
    is_served = model.url or model.source == "dockerhub"
    metrics = [
        # This count is not judged, so that a comparison's reason names the check instead.
        _metric("failed_checks", "checks", _count, "none", outcome=CheckStatus.FAILED.value),
        *(
            _metric(group.metric, "failed checks", _failures, "lower", group=group.metric)
            for group in Group
            if model.level.includes(group.level) and (is_served or group is not Group.JOBS)
        ),
        _metric("warnings", "checks", _count, "none", outcome=CheckStatus.WARNING.value),
        # Times are noisy, so measurements are judged only if the test has cutoffs for them.
        *(_metric(key, "as reported", partial(_value, key), "none") for key in _measured(model)),
    ]
    return {metric.name: metric for metric in metrics}


def _metric(
    name: str, measure: str, function: Callable[..., float], better: Better, **keys: str
) -> Metric:
    return Metric(name, bind_own(measure, function, keys), better)


def _measured(model: ModelKeys) -> Iterator[str]:
    from_image = model.source == "dockerhub"
    yield "directory_size_mb"
    if model.level.includes(Level.SURFACE) and not model.url:
        yield "image_size_mb" if from_image else "environment_size_mb"
    if model.level.includes(Level.DEEP):
        yield from ("startup_seconds", "seconds_per_input")
        if not (model.url or from_image):
            yield "peak_memory_mb"


def _rows(columns: Columns, outcome: str) -> list[CheckRow]:
    rows = map(CheckRow, *(columns[name] for name in CheckRow._fields))
    return [row for row in rows if row.outcome == outcome]


def _count(columns: Columns, outcome: str) -> float:
    return len(_rows(columns, outcome))


def _failures(columns: Columns, group: str) -> float:
    """Return 0 or raise, since only an undefined value carries its reason to the verdict."""
    failed = [row for row in _rows(columns, CheckStatus.FAILED) if row.group == group]
    if reasons := [
        f"{listing(row.check for row in rows)} failed: {details}"
        for details, rows in groupby(failed, lambda row: row.details)
    ]:
        raise Undefined(" ".join(reasons))
    if any(row.group == group for row in _rows(columns, CheckStatus.NOT_RUN)):
        raise Undefined(_not_run(columns))
    return 0


def _value(key: str, columns: Columns) -> float:
    for row in _rows(columns, CheckStatus.PASSED):
        if row.check == key:
            return float(row.value)
    raise Undefined(_not_run(columns))


def _not_run(columns: Columns) -> str:
    failed = _rows(columns, CheckStatus.FAILED)
    return f"not run, since {failed[-1].check} failed" if failed else "not measured"
