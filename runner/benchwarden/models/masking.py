"""The secrets of the running model test, which any message may need to mask before it is cut."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from benchwarden.errors import PlatformError
from benchwarden.execution.worker.secrets import Secrets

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
