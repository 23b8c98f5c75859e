"""What a numbered script sees of its run: a thin client of the protocol in docs/scripts.md.

It is imported in the test's own environment, so it keeps to the standard library of Python 3.8.
"""

from __future__ import annotations

import atexit
import csv
import json
import os
import re
from collections.abc import Iterable, Mapping
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

_KEYS = ("commit", "variant", "target", "draw", "sample", "seed")
_WHOLE = re.compile(r"[-+]?(0|[1-9]\d*)")
_NUMBER = re.compile(r"[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|nan|inf(inity)?)", re.IGNORECASE)
_FORTRAN = re.compile(r"([-+]?(?:\d+\.\d*|\.\d+))(?:[dD]([-+]?\d+)|([-+]\d{3}))")
_NO_VALUE = re.compile(r"|-+|\?|\.|\*+|n/?a|<na>|null|none|#n/a", re.IGNORECASE)
_TRUTH = {"true": True, "false": False}


class Run:
    """The run that this script is part of. Get it with `current_run()`."""

    def __init__(self, env: Mapping[str, str]):
        self.source = Path(env["BENCHWARDEN_SOURCE"])
        """The code under test."""
        self.test = Path(env["BENCHWARDEN_TEST"])
        """The test directory."""
        self.work = Path(env["BENCHWARDEN_WORK"])
        """A folder that the test's scripts share, and in which they start."""
        self.kept = Path(env["BENCHWARDEN_KEPT"])
        """The files that `keep` chose, in VARIANT/TARGET/DRAW-SAMPLE/."""
        self.debug = env["BENCHWARDEN_DEBUG"] == "1"
        self.seed = int(env["BENCHWARDEN_SEED"])
        """A seed for the script's own random numbers."""
        self.batch = int(env["BENCHWARDEN_BATCH"])
        """0 in the real run; from 1 when it runs again on a batch, where only `record` counts."""
        self._env = env
        settings = json.loads(self._file("SETTINGS").read_bytes())
        self.targets: dict[str, dict[str, Any]] = _with_numbers(settings["targets"])
        """Each target's name with its parameters."""
        self.variants: dict[str, dict[str, Any]] = _with_numbers(settings["variants"])
        self.data = {name: Path(path) for name, path in settings["data"].items()}
        self.state: dict[str, Any] = json.loads(self._file("SCRIPT_STATE").read_bytes())
        """Values that are passed on to the next script, as JSON."""
        atexit.register(self._save_state)

    def submit(
        self,
        command: str | None = None,
        target: str | None = None,
        variant: str | None = None,
        samples: int | None = None,
    ) -> None:
        """Declare samples, which run before the next script. Defaults come from test.yml."""
        self._request("submit", command=command, target=target, variant=variant, samples=samples)

    def rows(self, target: str | None = None, variant: str | None = None) -> list[dict[str, Any]]:
        """The rows that a target's samples wrote, each with its `draw`, `sample` and `seed`."""
        variant, target = _only(variant, self.variants, "variant"), _only(target, self.targets)
        found = self._samples.get((variant, target), [])
        if not found and target not in self.targets:
            raise ValueError(f"'{target}' has no samples in the variant '{variant}'")
        columns = [name for name in (found[0] if found else ()) if name not in _KEYS]
        for row in found:
            if not any(row[name] for name in columns):
                raise ValueError(f"sample {row['sample']} of '{target}' wrote no readable table")
        used = [
            name for name in ("draw", "sample", "seed", *columns) if any(row[name] for row in found)
        ]
        values = [_column([row[name] for row in found]) for name in used]
        return [dict(zip(used, cells)) for cells in zip(*values)]  # noqa: B905

    def add_rows(
        self,
        rows: Iterable[Mapping[str, Any]],
        target: str | None = None,
        variant: str | None = None,
    ) -> None:
        """Add rows for the declared metrics. A `sample` key says which sample a row is of."""
        given: Any = rows.to_dict("records") if hasattr(rows, "to_dict") else rows
        records = [dict(row) for row in ([given] if isinstance(given, Mapping) else given)]
        self._request("add_rows", rows=records, target=target, variant=variant)

    def record(
        self,
        target: str,
        metric: str,
        value: float,
        variant: str | None = None,
        better: str | None = None,
    ) -> None:
        """Give a metric's value as a bare number."""
        number = float(value)
        self._request(
            "record", target=target, metric=metric, value=number, variant=variant, better=better
        )

    def fail(self, reason: str) -> None:
        """Fail the test on scientific grounds. The scripts go on."""
        self._request("fail", reason=reason)

    def figure(self, path: str | Path, caption: str = "") -> None:
        """Show an image on the page."""
        self._request("figure", path=Path(path).absolute(), caption=caption)

    def section(self, title: str, markdown: str) -> None:
        """Show text on the page."""
        self._request("section", title=title, markdown=markdown)

    @cached_property
    def _samples(self) -> dict[tuple[str, str], list[dict[str, str]]]:
        csv.field_size_limit(2**28)
        by_cell: dict[tuple[str, str], list[dict[str, str]]] = {}
        with self._file("SAMPLES").open(encoding="utf-8", newline="") as file:
            for row in csv.DictReader(file):
                by_cell.setdefault((row["variant"], row["target"]), []).append(row)
        return by_cell

    def _file(self, name: str) -> Path:
        return Path(self._env[f"BENCHWARDEN_{name}"])

    def _request(self, do: str, **fields: Any) -> None:
        given = {name: value for name, value in fields.items() if value is not None}
        line = json.dumps({"do": do, **given}, default=_plain)
        with self._file("REQUESTS").open("a", encoding="utf-8") as requests:
            requests.write(line + "\n")

    def _save_state(self) -> None:
        # Python ignores an error at exit, but the runner does not ignore an emptied file.
        with self._file("SCRIPT_STATE").open("w", encoding="utf-8") as file:
            file.write(json.dumps(self.state, default=_plain))


@lru_cache(maxsize=1)
def current_run() -> Run:
    """The run that started this script."""
    if "BENCHWARDEN_REQUESTS" not in os.environ:
        raise SystemExit("This script is part of a test. Start it with `benchwarden run --debug`.")
    return Run(os.environ)


def _only(given: str | None, known: Mapping[str, Any], kind: str = "target") -> str:
    if given is None and len(known) > 1:
        raise ValueError(f"the test has more than one {kind}: say which")
    return next(iter(known), "default") if given is None else str(given)


def _column(cells: list[str]) -> list[Any]:
    """Convert a column to numbers if all its cells are numbers or missing, which gives None."""
    numbers = [None if _NO_VALUE.fullmatch(cell) else _number(cell) for cell in cells]
    kinds = set(map(type, numbers)) - {type(None)}
    return numbers if kinds and str not in kinds else cells


def _number(text: str) -> Any:
    if text.lower() in _TRUTH:
        return _TRUTH[text.lower()]
    if _WHOLE.fullmatch(text):
        return int(text)
    if fortran := _FORTRAN.fullmatch(text):
        return float("e".join(filter(None, fortran.groups())))
    # Leading zeros make a name, such as 0123.
    return float(text) if _NUMBER.fullmatch(text) and not text.isdigit() else text


def _with_numbers(named: dict[str, dict[str, Any]]) -> dict[str, dict[str, Any]]:
    return {
        name: {key: _column(v) if isinstance(v, list) else _number(v) for key, v in given.items()}
        for name, given in named.items()
    }


def _plain(value: Any) -> Any:
    """Convert a path, a numpy number or a numpy array for JSON."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"a {type(value).__name__} cannot be stored as JSON")
