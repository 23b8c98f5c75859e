"""Scientific benchmarks as routine checks on pull requests.

The names here are the public Python API. They load lazily, so that a numbered script can import
the package in an environment that has nothing but the standard library.
"""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from benchwarden.pipeline.comparing.api import compare
    from benchwarden.script import current_run

__all__ = ["compare", "current_run"]

_HOMES = {"compare": "benchwarden.pipeline.comparing.api", "current_run": "benchwarden.script"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'benchwarden' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
