"""The `benchwarden` command in a process that is forked with its libraries already loaded.

Loading them takes longer than most commands do, and the tests run many hundreds.
"""

import multiprocessing
import os
import sys
import tempfile

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(
    [
        __name__,
        *(f"benchwarden.cli.{name}" for name in ("main", "display")),
        *(f"benchwarden.{name}" for name in ("pipeline.leg", "report.plots", "github.publisher")),
        "matplotlib.backends.backend_svg",
        "psij",
    ]
)


def run_forked(arguments, cwd, env):
    """Its exit code, and what it printed to standard output and error."""
    with tempfile.NamedTemporaryFile("r", encoding="utf-8") as output:
        process = _FORKS.Process(target=_command, args=(arguments, cwd, env, output.name))
        process.start()
        process.join()
        return process.exitcode, output.read()


def _command(arguments, cwd, env, output):
    from benchwarden.cli.main import main

    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    tempfile.tempdir = None
    file = os.open(output, os.O_WRONLY | os.O_APPEND)
    os.dup2(file, 1)
    os.dup2(file, 2)
    sys.argv = ["benchwarden", *arguments]
    main()
