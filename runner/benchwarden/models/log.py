"""Printing a model test's progress, and masking its secrets.

The secrets are in a context variable, since any message must mask them before it is shortened.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from benchwarden.errors import PlatformError
from benchwarden.execution.worker.secrets import Secrets
from benchwarden.words import printable

_SECRETS: ContextVar[Secrets] = ContextVar("secrets")


@contextmanager
def masking(secrets: Secrets) -> Iterator[None]:
    token = _SECRETS.set(secrets)
    try:
        yield
    except PlatformError as error:
        raise PlatformError(secrets.mask(str(error))) from None
    finally:
        _SECRETS.reset(token)


def current_secrets() -> Secrets:
    return _SECRETS.get(None) or Secrets({})


def mask(text: str) -> str:
    return current_secrets().mask(text)


def say(text: str) -> None:
    print(for_terminal(mask(text)), flush=True)


def for_terminal(text: str) -> str:
    encoding = sys.stdout.encoding or "utf-8"
    return printable(text).encode(encoding, "replace").decode(encoding)
