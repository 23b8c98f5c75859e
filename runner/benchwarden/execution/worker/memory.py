"""The memory that several processes hold together, which only Linux tells."""

from __future__ import annotations

import mmap
import re
from collections.abc import Mapping
from pathlib import Path

from benchwarden.execution.worker.processes import stat_fields

_SIZE = re.compile(rb"(?m)^(Rss(?:Anon|Shmem|File)|Pss(?:_File)?):\s+(\d+) kB")
_PF_FORKNOEXEC = 0x40


class MemoryPeak:
    """Pages of mapped files do not count, since the system takes them back when it needs to."""

    def __init__(self) -> None:
        self.held = 0
        """The most bytes that were seen at one time."""
        self._mapped = 0

    def measure(self, parents: Mapping[int, int]) -> None:
        """`parents` has each process with its parent."""
        # Shared pages can count twice while a process starts or ends, so a new peak is confirmed.
        if (held := self._now(parents)) > self.held:
            self.held = max(self.held, min(held, self._now(parents)))

    def at_the_end(self, largest_process: int, page_faults: int) -> int:
        """The peak, with any that fell between two measurements and that files cannot explain."""
        return max(self.held, min(largest_process - self._mapped, page_faults * mmap.PAGESIZE))

    def _now(self, parents: Mapping[int, int]) -> int:
        sizes = {pid: _sizes(pid, "status") for pid in parents}
        self._mapped = max([self._mapped, *(each.get(b"RssFile", 0) for each in sizes.values())])
        resident = {
            pid: own.get(b"RssAnon", 0) + own.get(b"RssShmem", 0)
            for pid, own in sizes.items()
            # After vfork, both show the same memory. So may two starts of one program.
            if own != sizes.get(parents[pid]) or _runs_its_own_program(pid)
        }
        largest = max(resident.values(), default=0)
        # Each process's share of the pages is slow to read, so it is read only where it matters.
        if sum(resident.values()) <= max(1.02 * largest, self.held):
            return largest
        shares = {pid: _sizes(pid, "smaps_rollup") for pid in resident}
        own = (
            min(s.get(b"Pss", 0) - s.get(b"Pss_File", 0), resident[p]) for p, s in shares.items()
        )
        return max(largest, sum(own))


def _runs_its_own_program(pid: int) -> bool:
    try:
        flags = stat_fields(pid)[6]
    except (OSError, IndexError):
        return False
    return not int(flags) & _PF_FORKNOEXEC


def _sizes(pid: int, file: str) -> dict[bytes, int]:
    try:
        text = Path(f"/proc/{pid}/{file}").read_bytes()
    except OSError:
        return {}
    return {name: int(size) * 1024 for name, size in _SIZE.findall(text)}
