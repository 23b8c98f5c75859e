"""All that differs between operating systems. `posix.py` and `windows.py` each define these names.

mypy checks the callers against both, with `--platform`.
"""

from __future__ import annotations

import sys
from collections.abc import Mapping

if sys.platform == "win32":
    import benchwarden.execution.worker.windows as _own
else:
    import benchwarden.execution.worker.posix as _own

# Processes
ProcessTree = _own.ProcessTree
ServerLink = _own.ServerLink
describe_status = _own.describe_status
interrupt_self = _own.interrupt_self
is_zombie = _own.is_zombie
kill_leftovers = _own.kill_leftovers
open_for_output = _own.open_for_output
set_up_process = _own.set_up_process

# Memory
measure_memory = _own.measure_memory
memory_kills = _own.memory_kills
physical_memory = _own.physical_memory
was_killed = _own.was_killed

# The shell and its variables
PRINT_VARIABLES = _own.PRINT_VARIABLES
bash = _own.bash
in_shell_path = _own.in_shell_path
needed_variables = _own.needed_variables

# Files
IGNORES_CASE = _own.IGNORES_CASE
OPEN_TO_FLUSH = _own.OPEN_TO_FLUSH
REMOVES_OPEN_FILES = _own.REMOVES_OPEN_FILES
UNFIT_IN_NAMES = _own.UNFIT_IN_NAMES
is_executable = _own.is_executable
link_or_mirror = _own.link_or_mirror
link_package = _own.link_package
script_for = _own.script_for
temporary_folder = _own.temporary_folder
venv_python = _own.venv_python

require_posix = _own.require_posix


def shell(command: str, env: Mapping[str, str]) -> list[str]:
    return [bash(env), "-eo", "pipefail", "-c", command]
