"""The one place where an exception becomes a message and an exit code."""

import sys
import tempfile
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NoReturn

from benchwarden.errors import BenchwardenError, PlatformError, UserError, within
from benchwarden.words import printable


@contextmanager
def error_boundary() -> Iterator[None]:
    try:
        here = Path.cwd()
        yield
    except UserError as error:
        _exit_with(str(within(here, error)), error.exit_code)
    except BenchwardenError as error:
        _exit_with(str(error), error.exit_code)
    except OSError as error:
        _exit_with(str(PlatformError.from_os(error)), PlatformError.exit_code)
    except Exception as error:
        _exit_with(_bug_report(error), PlatformError.exit_code)


def _bug_report(error: Exception) -> str:
    with tempfile.NamedTemporaryFile(
        "w", prefix="benchwarden-", suffix=".log", delete=False, encoding="utf-8", errors="replace"
    ) as log:
        traceback.print_exception(error, file=log)
    return (
        f"a bug in benchwarden, not in your test ({type(error).__name__}: {error}). "
        f"Please report it, with {log.name}."
    )


def _exit_with(message: str, exit_code: int) -> NoReturn:
    print(printable(f"error: {message}"), file=sys.stderr)
    sys.exit(exit_code)
