"""Scientific benchmarks as routine checks on pull requests.

The names here are the whole public Python API (docs/api.md). They load lazily, so that a numbered
script can import the package in an environment that has nothing but the standard library.
"""

from __future__ import annotations

import importlib
import typing

__all__ = [
    "BenchwardenError",
    "Change",
    "Comparison",
    "Run",
    "Spending",
    "UserError",
    "compare",
    "current_run",
]

if typing.TYPE_CHECKING:
    from benchwarden.errors import BenchwardenError, UserError
    from benchwarden.pipeline.comparison.api import compare
    from benchwarden.result.comparison import Change, Comparison, Spending
    from benchwarden.script import Run, current_run
else:  # Hidden from type checkers, which would take any misspelt name for one of these.
    _HOMES = {
        "errors": ("BenchwardenError", "UserError"),
        "pipeline.comparison.api": ("compare",),
        "result.comparison": ("Change", "Comparison", "Spending"),
        "script": ("Run", "current_run"),
    }

    def __getattr__(name):
        for home, names in _HOMES.items():
            if name in names:
                return getattr(importlib.import_module(f"benchwarden.{home}"), name)
        raise AttributeError(f"module 'benchwarden' has no attribute {name!r}")

    def __dir__():
        return [*__all__, *(name for name in globals() if name.startswith("__"))]
