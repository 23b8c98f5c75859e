"""The `benchwarden` command in a process that is forked with its libraries already loaded.

Loading them takes longer than most commands do, and the tests run many hundreds.
"""

import multiprocessing
import tempfile

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload([__name__, "tests.support.preloaded"])


def run_forked(arguments, cwd, env):
    """Return the command's exit code, and what it printed to standard output and error."""
    with tempfile.NamedTemporaryFile("r", encoding="utf-8") as output:
        process = _FORKS.Process(target=_command, args=(arguments, cwd, env, output.name))
        process.start()
        try:
            process.join()
        finally:
            process.kill()  # It is still running if the test's time limit ended the wait.
        return process.exitcode, output.read()


def _command(*arguments):
    # Imported here, since only the fork server should pay for it.
    from tests.support.preloaded import run_command

    run_command(*arguments)
