"""Runs a command that Linux lets write only in some folders: landlock.py FOLDER... -- COMMAND...

The numbers are those of landlock(7). It needs no privileges, and child processes inherit it.
"""

import ctypes
import os
import signal
import struct
import sys
from contextlib import suppress

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_ASK_VERSION = _PATH_BENEATH = 1
_NO_NEW_PRIVILEGES = 38
_WRITE, _REMOVE_FILE, _MAKE_FILE, _TRUNCATE = 1 << 1, 1 << 5, 1 << 8, 1 << 14
_CHANGE_FOLDER = sum(1 << bit for bit in range(4, 14))
"""The rights to remove, make and move entries."""
_DEVICES = ("null", "zero", "full", "tty", "ptmx", "pts")


def _checked(result: int) -> int:
    if result < 0:
        sys.exit(f"Landlock: {os.strerror(ctypes.get_errno())}")
    return result


def _restrict(folders: list[str]) -> None:
    libc = ctypes.CDLL(None, use_errno=True)

    def call(*arguments: int | bytes | None) -> int:
        words = (ctypes.c_long(each) if isinstance(each, int) else each for each in arguments)
        return int(libc.syscall(*words))

    version = _checked(call(_CREATE_RULESET, None, 0, _ASK_VERSION))
    if version < 2:
        sys.exit("Landlock: before Linux 5.19 it forbids moving a file, which installers do")
    write = _WRITE | (_TRUNCATE if version > 2 else 0)
    ruleset = _checked(call(_CREATE_RULESET, struct.pack("=Q", write | _CHANGE_FOLDER), 8, 0))

    def allow(path: str, rights: int) -> int:
        rule = struct.pack("=Qi", rights, os.open(path, os.O_PATH))
        return call(_ADD_RULE, ruleset, _PATH_BENEATH, rule, 0)

    for folder in folders:
        _checked(allow(folder, write | _CHANGE_FOLDER))
    # /dev/stdout is the log. Python's multiprocessing keeps its locks in /dev/shm.
    devices = dict.fromkeys([*_DEVICES, "stdout"], write)
    for name, rights in (devices | {"shm": write | _MAKE_FILE | _REMOVE_FILE}).items():
        with suppress(OSError):
            allow(f"/dev/{name}", rights)
    _checked(libc.prctl(_NO_NEW_PRIVILEGES, *map(ctypes.c_ulong, (1, 0, 0, 0))))
    _checked(call(_RESTRICT_SELF, ruleset, 0))


if __name__ == "__main__":
    end = sys.argv.index("--")
    _restrict(sys.argv[1:end])
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and bash would inherit that
    os.execvp(sys.argv[end + 1], sys.argv[end + 1 :])
