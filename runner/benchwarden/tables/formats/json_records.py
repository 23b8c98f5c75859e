"""Finding the records in a JSON value: by a declared path, or by the program that wrote it."""

from collections.abc import Sequence
from typing import Any

from benchwarden.tables.formats.json_shapes import Object, ShapeError
from benchwarden.tables.options import ReadOptions
from benchwarden.words import suggestion

_AGGREGATES = ("mean", "median", "stddev", "cv", "BigO", "RMS")


def records_in(value: Any, options: ReadOptions) -> Sequence[Any]:
    if options.path:
        value = _at(value, options.path)
    if isinstance(value, tuple):
        return _of_known_program(value) or [value]
    if not options.path:
        return [_named(options.columns, value) if options.columns else value]
    items = value if isinstance(value, list) else [value]
    names = options.columns or options.path[-1:]
    return [item if isinstance(item, tuple) else _named(names, item) for item in items]


def _at(value: Any, path: Sequence[str]) -> Any:
    for key in path:
        if isinstance(value, list):
            places = {str(at): at for at in range(-len(value), len(value))}
            if key not in places:
                raise ShapeError(f"the path meets a list of {len(value)}, which has no '{key}'.")
            value = value[places[key]]
            continue
        pairs = value if isinstance(value, tuple) else ()
        if len(found := [item for name, item in pairs if name == key]) > 1:
            raise ShapeError(f"the key '{key}' of the path is there twice. Rename one.")
        if not found:
            raise ShapeError(f"the path has no key '{key}'. {suggestion(key, dict(pairs))}")
        value = found[0]
    return value


def _named(names: Sequence[Any], row: Any) -> Object:
    cells = row if isinstance(row, list) else [row]
    if len(cells) != len(names):
        raise ShapeError(
            f"a row is a list of {len(cells)} values, and needs as many names. "
            "Give them with `read: {columns: [...]}`."
        )
    return tuple(zip(map(_name, names), cells, strict=True))


def _name(name: Any) -> str:
    """pandas writes a name with several levels as a list."""
    return ".".join(map(str, name)) if isinstance(name, list) else str(name)


def _of_known_program(record: Object) -> Sequence[Any]:
    keys = dict(record)
    if isinstance(data := keys.get("data"), list):
        if isinstance(keys.get("columns"), list) and keys.keys() <= {"columns", "index", "data"}:
            return _of_pandas_split(keys["columns"], keys.get("index"), data)
        if keys.keys() == {"schema", "data"} and "fields" in _members(keys["schema"]):
            return data
    if isinstance(benchmarks := keys.get("benchmarks"), list):
        if "context" in keys and all("name" in _members(each) for each in benchmarks):
            return _of_google_benchmark(benchmarks)
        if "machine_info" in keys and all("stats" in _members(each) for each in benchmarks):
            return list(map(_of_pytest_benchmark, benchmarks))
    return []


def _members(value: Any) -> dict[str, Any]:
    return dict(value) if isinstance(value, tuple) else {}


def _of_pandas_split(columns: list[Any], index: Any, data: list[Any]) -> list[Object]:
    rows = [_named(columns, row) for row in data]
    if isinstance(index, list) and len(index) == len(rows) and "index" not in columns:
        return [(("index", label), *row) for label, row in zip(index, rows, strict=True)]
    return rows


def _of_google_benchmark(benchmarks: list[Object]) -> list[Object]:
    """A row for each repetition. Means take their place only if the file has nothing else."""
    by_kind: dict[object, list[Object]] = {}
    for each in benchmarks:
        keys = dict(each)
        if keys.get("error_occurred") is True or keys.get("skipped") is True:
            why = keys.get("error_message") or keys.get("skip_message")
            raise ShapeError(f"the benchmark {keys['name']} did not run: {why}.")
        by_kind.setdefault(_aggregate_of(keys), []).append(each)
    measured = {str(dict(each).get("run_name")) for each in by_kind.get("", [])}
    means = [
        each for each in by_kind.get("mean", []) if str(dict(each).get("run_name")) not in measured
    ]
    return by_kind.get("", []) + means


def _aggregate_of(keys: dict[str, Any]) -> str:
    """Which summary of repetitions the entry is, if any. Old versions say so only in its name."""
    if keys.get("run_type") == "iteration":
        return ""
    ending = str(keys["name"]).rpartition("_")[2]
    unnamed = ending if ending in _AGGREGATES else keys.get("run_type") or ""
    return str(keys.get("aggregate_name") or unnamed)


def _of_pytest_benchmark(benchmark: Object) -> Object:
    """The statistics are columns under their own names, in seconds."""
    keys = dict(benchmark)
    statistics = [pair for pair in _members(keys["stats"]).items() if pair[0] != "data"]
    about = [(n, keys[n]) for n in ("name", "group", "params", "extra_info") if keys.get(n)]
    return (*about, *statistics)
