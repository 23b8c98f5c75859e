"""The link to a server process on Windows, where a socket cannot be a process's output."""

from __future__ import annotations

import _winapi
import io
import msvcrt
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from multiprocessing.connection import Pipe, PipeConnection
from typing import IO, Any


class ServerLink:
    OPEN_CHANNEL = f"from {__name__} import take_channel; channel = take_channel()"

    def __init__(self) -> None:
        ours, self._theirs = Pipe()
        self._end = _PipeEnd(ours)
        self.replies: IO[bytes] = io.BufferedReader(self._end)
        to_read, self._their_prints = os.pipe()
        self.prints: IO[bytes] = os.fdopen(to_read, "rb")

    @staticmethod
    def command(python: Sequence[str], env: Mapping[str, str]) -> list[str]:
        """Its job object ends the server when the driver is gone."""
        return list(python)

    @contextmanager
    def their_ends(self) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
        own = _winapi.GetCurrentProcess()
        with self._theirs as theirs:
            same = _winapi.DUPLICATE_SAME_ACCESS
            handle = _winapi.DuplicateHandle(own, theirs.fileno(), own, 0, False, same)
        with (
            os.fdopen(msvcrt.open_osfhandle(handle, 0), "wb", buffering=0) as stdout,
            os.fdopen(self._their_prints, "wb") as stderr,
        ):
            yield stdout, stderr

    def send(self, data: bytes) -> None:
        self._end.write(data)

    def set_timeout(self, seconds: float | None) -> None:
        self._end.seconds = seconds

    def hang_up(self) -> None:
        self._end.hang_up()

    def after_exit(self) -> None:
        """Its job has ended too, so nothing holds the other end."""

    def close(self) -> None:
        self.hang_up()


def take_channel() -> io.BufferedRWPair:
    """In the server, standard output becomes the channel, and prints go to standard error."""
    end = _PipeEnd(PipeConnection(msvcrt.get_osfhandle(os.dup(1))))
    os.dup2(2, 1)
    return io.BufferedRWPair(end, end)


class _PipeEnd(io.RawIOBase):
    """A pipe of messages, as a stream of bytes."""

    def __init__(self, connection: PipeConnection[Any, Any]):
        self._connection, self._unread = connection, io.BytesIO()
        self.seconds: float | None = None

    def readable(self) -> bool:
        return True

    def writable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not (count := self._unread.readinto(buffer)) and not self._connection.closed:
            try:
                if not self._connection.poll(self.seconds):
                    raise TimeoutError
                self._unread = io.BytesIO(self._connection.recv_bytes())
            except (EOFError, BrokenPipeError):
                break
        return count

    def write(self, data: Any) -> int:
        if self._connection.closed:
            raise BrokenPipeError
        self._connection.send_bytes(data)
        return len(data)

    def hang_up(self) -> None:
        self._connection.close()
