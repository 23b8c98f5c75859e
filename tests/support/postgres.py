"""A real PostgreSQL of a test process's own, on loopback."""

import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import psycopg

from tests.support.ports import reserved_port
from tests.support.processes import wait_until
from tests.support.tools import missing


class Postgres:
    def __init__(self, port):
        self._server = f"postgresql://benchwarden@127.0.0.1:{port}"
        self._numbers = count()

    def emptied_database(self):
        """Empty the default database, which is quicker than making one, and return its URL."""
        others = "pg_stat_activity WHERE datname = 'postgres' AND pid <> pg_backend_pid()"
        # A connection keeps its locks until its server process has ended.
        wait_until(lambda: not self.execute(f"SELECT pg_terminate_backend(pid) FROM {others}"))
        self.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
        return f"{self._server}/postgres"

    def execute(self, statement):
        """Returns the number of rows."""
        with psycopg.connect(f"{self._server}/postgres", autocommit=True) as connection:
            return connection.execute(statement).rowcount

    def answers(self):
        try:
            self.execute("SELECT 1")
        except psycopg.OperationalError:
            return False
        return True

    def new_database(self):
        """Create a database, and return its URL."""
        self.execute(f"CREATE DATABASE {(name := f'test_{next(self._numbers)}')}")
        return f"{self._server}/{name}"


@contextmanager
def running_postgres(fsync=False):
    programs = _programs()
    # PostgreSQL refuses to run as root.
    who = {"user": "nobody", "extra_groups": []} if os.geteuid() == 0 else {}
    with (
        reserved_port() as port,
        tempfile.TemporaryDirectory(prefix="benchwarden-postgres-") as folder,
    ):
        if who:
            shutil.chown(folder, "nobody")
        how = {"cwd": folder, "stdout": subprocess.DEVNULL, **who}
        create = [programs / "initdb", "-NU", "benchwarden", "-A", "trust", "-E", "UTF8"]
        subprocess.run([*create, "--no-locale", folder], check=True, **how)
        start = [programs / "postgres", "-D", folder, "-h", "127.0.0.1", "-p", str(port), "-k", ""]
        start += ["-c", f"fsync={fsync}"]
        with subprocess.Popen(start, stderr=subprocess.DEVNULL, **how) as process:
            try:
                server = Postgres(port)
                wait_until(lambda: process.poll() is not None or server.answers())
                assert process.poll() is None, "PostgreSQL did not start"
                yield server
            finally:
                process.send_signal(signal.SIGQUIT)


def _programs():
    """The folder of PostgreSQL's programs, which Debian keeps off the PATH."""
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    found = debian[-1] if debian else shutil.which("initdb") or missing("PostgreSQL")
    return Path(found).parent
