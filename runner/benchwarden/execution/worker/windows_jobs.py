"""Windows's job objects, which hold a process together with all that it starts."""

from __future__ import annotations

import ctypes
from contextlib import suppress
from ctypes import c_int64, c_size_t, c_uint32, c_uint64, c_void_p
from typing import Any

_ACCOUNTING, _PROCESS_IDS, _LIMITS = 1, 3, 9
_NO_CRASH_DIALOG, _KILL_ON_CLOSE = 0x400, 0x2000
_MAY_QUERY_AND_READ = 0x410
_MOST_PROCESSES = 4096
_TICKS_A_SECOND = 10**7

_kernel = ctypes.WinDLL("kernel32", use_last_error=True)
_kernel.CreateJobObjectW.restype = _kernel.OpenProcess.restype = c_void_p


class _Accounting(ctypes.Structure):
    """JOBOBJECT_BASIC_ACCOUNTING_INFORMATION"""

    _fields_ = (
        ("user_time", c_int64),
        ("kernel_time", c_int64),
        ("times_of_period", c_int64 * 2),
        ("page_faults", c_uint32),
        ("started", c_uint32),
        ("active", c_uint32),
        ("terminated", c_uint32),
    )


class _Limits(ctypes.Structure):
    """JOBOBJECT_EXTENDED_LIMIT_INFORMATION"""

    _fields_ = (
        ("time_limits", c_int64 * 2),
        ("flags", c_uint32),
        ("working_set_limits", c_size_t * 2),
        ("process_limit", c_uint32),
        ("affinity", c_size_t),
        ("classes", c_uint32 * 2),
        ("io_counters", c_uint64 * 6),
        ("memory_limits", c_size_t * 2),
        ("peak_of_process", c_size_t),
        ("peak_of_job", c_size_t),
    )


class _ProcessIds(ctypes.Structure):
    """JOBOBJECT_BASIC_PROCESS_ID_LIST"""

    _fields_ = (("assigned", c_uint32), ("listed", c_uint32), ("ids", c_size_t * _MOST_PROCESSES))


class _ProcessMemory(ctypes.Structure):
    """PROCESS_MEMORY_COUNTERS"""

    _fields_ = (
        ("size", c_uint32),
        ("page_faults", c_uint32),
        ("peak_resident", c_size_t),
        ("resident", c_size_t),
        ("pools", c_size_t * 4),
        ("committed", c_size_t),
        ("peak_committed", c_size_t),
    )


class Job:
    """No process can leave it, and all of them end when it is closed, as by our own death."""

    def __init__(self) -> None:
        self._handle = c_void_p(_checked(_kernel.CreateJobObjectW(None, None)))
        limits = _Limits(flags=_KILL_ON_CLOSE | _NO_CRASH_DIALOG)
        _checked(_kernel.SetInformationJobObject(self._handle, _LIMITS, *_buffer(limits)))

    def adopt(self, process: int) -> None:
        """Take in a process that was created suspended, by its handle, and let it run."""
        _checked(_kernel.AssignProcessToJobObject(self._handle, c_void_p(process)))
        if status := ctypes.windll.ntdll.NtResumeProcess(c_void_p(process)):
            raise ctypes.WinError(ctypes.windll.ntdll.RtlNtStatusToDosError(status))

    def kill(self) -> None:
        _kernel.TerminateJobObject(self._handle, 1)

    def close(self) -> None:
        _kernel.CloseHandle(self._handle)

    @property
    def is_empty(self) -> bool:
        return not self._query(_ACCOUNTING, _Accounting()).active

    @property
    def cpu_seconds(self) -> float:
        used = self._query(_ACCOUNTING, _Accounting())
        return int(used.user_time + used.kernel_time) / _TICKS_A_SECOND

    @property
    def peak_committed(self) -> int:
        """The most bytes that its processes had allocated at one time."""
        return int(self._query(_LIMITS, _Limits()).peak_of_job)

    @property
    def held(self) -> int:
        """The bytes in memory now, without mapped files and what was allocated but never used."""
        with suppress(OSError):  # there are too many processes to list
            found = self._query(_PROCESS_IDS, _ProcessIds())
            return sum(map(_held_by, found.ids[: found.listed]))
        return 0

    def _query(self, kind: int, answer: ctypes.Structure) -> Any:
        _checked(_kernel.QueryInformationJobObject(self._handle, kind, *_buffer(answer), None))
        return answer


def _held_by(pid: int) -> int:
    memory = _ProcessMemory()
    if process := _kernel.OpenProcess(_MAY_QUERY_AND_READ, False, pid):
        _kernel.K32GetProcessMemoryInfo(c_void_p(process), *_buffer(memory))
        _kernel.CloseHandle(c_void_p(process))
    return int(min(memory.resident, memory.committed))


def _buffer(structure: ctypes.Structure) -> tuple[Any, int]:
    return ctypes.byref(structure), ctypes.sizeof(structure)


def _checked(result: int | None) -> int:
    if not result:
        raise ctypes.WinError(ctypes.get_last_error())
    return result
