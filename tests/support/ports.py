"""Ports on loopback for servers that must be told theirs."""

import socket
from contextlib import contextmanager


@contextmanager
def reserved_port():
    """A port that refuses connections until a server listens, and that no other test is given.

    Linux lets a server share it with this socket, which never listens.
    """
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]
