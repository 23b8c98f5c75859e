"""What runs inside the process: it imports users' files and calls their functions."""

import json
import os
import pickle
import runpy
import sys
import threading
from collections.abc import Callable, Mapping
from functools import cache
from io import BufferedRWPair
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchwarden.errors import UserError
from benchwarden.science.frame import Undefined
from benchwarden.science.measures.custom_measure import Function, MeasureCrashed, arguments, call
from benchwarden.science.measures.options import OptionError
from benchwarden.words import suggestion

Column = list[NDArray[Any] | str]
"""For each frame of a batch, its values or the reason why it has none."""

_LONGEST_MESSAGE = 2**20
"""The driver cuts a message much shorter, after it has masked the secrets in it."""


class MeasureServer:
    def __init__(self, channel: BufferedRWPair):
        self._channel = channel
        self._loaded: dict[int, tuple[str, Function, dict[str, object]]] = {}
        self._pid, self._lock = os.getpid(), threading.RLock()

    def serve(self) -> Column:
        """Answer requests until the driver sends a column, or hangs up.

        A column of `over: targets` is another metric, so requests can come while one is awaited.
        """
        while self._channel.peek(1):
            action, *details = pickle.load(self._channel)
            if action == "column":
                return list(details)
            self._send(self._load(*details) if action == "load" else self._call(*details))
        return []

    def _fetch(self, name: str) -> Column:
        if os.getpid() != self._pid:
            raise RuntimeError(f"read the column {name!r} before starting other processes")
        with self._lock:
            self._send({"column": name})
            return self.serve()

    def _load(
        self, number: int, spec: str, folder: Path, options: Mapping[str, object]
    ) -> dict[str, object]:
        try:
            function = _imported(folder, spec)
            self._loaded[number] = spec, function, arguments(spec, function, options)
        except OptionError as error:
            return {"outcomes": [_failure("refused", error.problem, error.key)]}
        return {}

    def _call(self, number: int, names: list[str], count: int) -> dict[str, object]:
        # A column is fetched for all frames of the batch when the first of them needs it.
        fetch = cache(self._fetch)
        frames = (_Frame(names, fetch, position) for position in range(count))
        return {"outcomes": [self._outcome(number, frame) for frame in frames]}

    @np.errstate(all="ignore")
    def _outcome(self, number: int, frame: "_Frame") -> object:
        try:
            return call(*self._loaded[number], frame)
        except _UnreadableColumn as error:
            return _failure("column", "", error.name)
        except Undefined as error:
            return _failure("undefined", str(error))
        except MeasureCrashed as error:
            return _failure("crashed", str(error))
        except UserError as error:
            return _failure("refused", str(error))
        except BaseException as error:  # Ctrl-C never reaches this process
            return _failure("crashed", f"{self._loaded[number][0]} raised {type(error).__name__}")

    def _send(self, reply: dict[str, object]) -> None:
        self._channel.write(json.dumps(reply).encode() + b"\n")
        self._channel.flush()


class _Frame:
    """One frame of a batch. The driver holds its columns."""

    def __init__(self, names: list[str], fetch: Callable[[str], Column], position: int):
        self._names, self._fetch, self._position = names, fetch, position

    def names(self) -> list[str]:
        return self._names

    def values(self, name: str) -> NDArray[Any]:
        if isinstance(values := self._fetch(name)[self._position], str):
            raise _UnreadableColumn(name, values)
        return values


class _UnreadableColumn(UserError):
    """A placeholder for an error that the driver met in a column, and will raise itself."""

    def __init__(self, name: str, problem: str):
        super().__init__(problem)
        self.name = name


def _failure(kind: str, message: str, key: str | None = None) -> dict[str, object]:
    text = message[:_LONGEST_MESSAGE].encode(errors="replace").decode()
    return {"kind": kind, "message": text, "key": key}


def _imported(folder: Path, spec: str) -> Function:
    filename, _, name = spec.rpartition(":")
    path = folder / filename
    modules, search_path = set(sys.modules), str(path.parent)
    sys.path.insert(0, search_path)
    try:
        defined = runpy.run_path(str(path))
    except BaseException as crash:
        problem = f"{filename} cannot be loaded: {type(crash).__name__}: {crash}."
        raise OptionError(problem, "measure") from None
    finally:
        if search_path in sys.path:
            sys.path.remove(search_path)
        _forget_modules_in(path.parent, set(sys.modules) - modules)
    functions = {key: value for key, value in defined.items() if callable(value)}
    if name not in functions:
        problem = f"{filename} has no function '{name}'. {suggestion(name, functions)}"
        raise OptionError(problem, "measure")
    function: Function = functions[name]
    return function


def _forget_modules_in(folder: Path, names: set[str]) -> None:
    """Unload a test's own modules, since two tests may each have a `helpers.py`."""
    for name in names:
        if Path(getattr(sys.modules[name], "__file__", None) or "/").is_relative_to(folder):
            del sys.modules[name]
