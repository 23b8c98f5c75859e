"""A lock that holds across the machines that share a state folder.

Cluster file systems may have no `flock`, or one that only the same node sees. So the holder also
keeps a lease: a file that it touches every second. A lease is free at once when its process has
ended on this machine, and otherwise when it has not been touched for `LEASE_SECONDS`.
"""

import errno
import math
import os
import socket
import time
from collections.abc import Generator, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NoReturn, Self

from filelock import FileLock, SoftFileLease, Timeout

from benchwarden.errors import DISK_FULL
from benchwarden.execution.worker.system import is_zombie
from benchwarden.result.state import State

LEASE_SECONDS = 30.0
"""All versions that share a state folder must agree on it."""

_NO_FLOCK = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP, errno.ENOTSUP, errno.EINVAL)
_RETRY_SECONDS = 0.1
_WRITING_SECONDS = 2


class Lock:
    def __init__(self, file: Path, even_if_full: bool = False):
        """With `even_if_full`, a lease that nobody holds need not fit on the disk."""
        self._even_if_full = even_if_full
        self._lease_file = file.with_name(f"{file.name}.lease")
        # Where it works, flock also keeps the lock for a holder that is suspended.
        self._flock = FileLock(
            file, thread_local=False, fallback_to_soft=False, preserve_lock_file=True
        )
        self._lease = SoftFileLease(
            self._lease_file,
            thread_local=False,
            lease_duration=LEASE_SECONDS,
            heartbeat_interval=LEASE_SECONDS / 30,
            on_compromise=lambda _: self._stop(),
        )
        self._is_flocked_by_another = False
        self._empty_since: dict[int, float] = {}

    def __enter__(self) -> Self:
        self._acquire(math.inf)
        return self

    def __exit__(self, *_: object) -> None:
        self.release()

    @contextmanager
    def if_free(self, within: float = 0) -> Iterator[bool]:
        """Yields False if a live holder keeps the lock. A silent holder's lease is waited out."""
        try:
            yield self._acquire(within)
        finally:
            self.release()

    def when_free(self) -> Generator[float, None, ExitStack]:
        """Yields the seconds to wait, so that other work goes on. Use the result in `with`."""
        while not self.try_acquire():
            yield 1
        held = ExitStack()
        held.callback(self.release)
        return held

    def try_acquire(self) -> bool:
        """Try without waiting. Repeated calls take over a lease that has run out."""
        self._is_flocked_by_another = not self._try_flock()
        try:
            return not self._is_flocked_by_another and self._try_lease()
        except BaseException:
            self.release()
            raise

    def release(self) -> None:
        try:
            self._lease.release()
        finally:
            self._flock.release()

    def confirm(self) -> None:
        """End the process if it has lost the lock. The heartbeat takes two seconds to notice."""
        if not (token := self._lease.token):
            return
        try:
            is_lost = token.encode() not in self._lease_file.read_bytes()
        except OSError as error:
            is_lost = isinstance(error, FileNotFoundError)
        if is_lost and self._lease.token == token:
            self._stop()

    def _acquire(self, seconds: float) -> bool:
        began, first = time.monotonic(), self._heartbeat()
        while not self.try_acquire():
            overdue = time.monotonic() - began - seconds
            is_alive = self._is_flocked_by_another or self._heartbeat() != first
            if overdue >= (0 if is_alive else 2 * LEASE_SECONDS):
                return False
            time.sleep(_RETRY_SECONDS)
        return True

    def _try_flock(self) -> bool:
        try:
            self._flock.acquire(timeout=0)
        except Timeout:
            return False
        except OSError as error:
            if error.errno not in _NO_FLOCK:
                self._raise_unless_full(error)
        return True

    def _try_lease(self) -> bool:
        # The first try may only clear away a dead holder's lease.
        for _ in range(2):
            try:
                self._lease.acquire(timeout=0)
            except Timeout:
                continue
            except OSError as error:
                self._raise_unless_full(error)
            return True
        self._flock.release()
        self._void_abandoned_lease()
        return False

    def _void_abandoned_lease(self) -> None:
        """filelock takes over a malformed lease, but not an empty one, nor a zombie's at once."""
        with suppress(OSError), self._lease_file.open("r+b") as lease:
            stat, now = os.fstat(lease.fileno()), time.monotonic()
            if stat.st_size:
                owner = self._lease.owner
                is_same = owner and owner.token and owner.token.encode() in lease.read()
                is_here = owner and owner.hostname.partition("?")[0] == socket.gethostname()
                is_abandoned = owner and is_same and is_here and is_zombie(owner.pid)
            else:
                since = self._empty_since.setdefault(stat.st_mtime_ns, now)
                is_abandoned = now - since > _WRITING_SECONDS
            if is_abandoned:
                # The time stays, since a change would look like a heartbeat.
                lease.truncate(1)
                file = lease.fileno() if os.utime in os.supports_fd else self._lease_file
                with suppress(OSError):
                    os.utime(file, ns=(stat.st_atime_ns, stat.st_mtime_ns))

    def _raise_unless_full(self, error: OSError) -> None:
        if not (self._even_if_full and error.errno in DISK_FULL):
            error.filename = error.filename or str(self._lease_file)
            raise error

    def _heartbeat(self) -> int | None:
        # Opening the file makes NFS ask the server, where `stat` would answer from its cache.
        with suppress(OSError), self._lease_file.open("rb") as lease:
            return os.fstat(lease.fileno()).st_mtime_ns
        return None

    def _stop(self) -> NoReturn:
        """Exit without any clean-up, which would cancel the jobs that the new holder follows."""
        problem = (
            f"error: {self._lease_file} was taken over while this process was suspended or cut "
            "off, or it was deleted. Give the command again to go on.\n"
        )
        with suppress(OSError):
            os.write(2, os.fsencode(problem))
        os._exit(State.RUNNING.exit_code)
