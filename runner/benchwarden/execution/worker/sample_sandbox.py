"""The sandbox that a worker enters once for all its samples, since entering starts a Python."""

from __future__ import annotations

import stat
from contextlib import suppress
from pathlib import Path

from benchwarden.execution.worker.disk import remove, temporary_variables
from benchwarden.execution.worker.sandbox import ConfinedSpawner, Sandbox


class SampleSandbox:
    def __init__(self, sandbox: Sandbox, scratch: Path, folder: Path):
        """Samples run in `folder`. It is mounted by itself, so none can put a link in its place."""
        self.output, temporary = scratch / "out" / "output.txt", scratch / "tmp"
        for each in (self.output.parent, temporary):
            each.mkdir()
        self.variables = temporary_variables(temporary)
        self.rules = sandbox.allowing(writable=[folder, self.output.parent, temporary])
        self._folder = folder
        self._spawner: ConfinedSpawner | None = None
        self._inode = 0
        self._checkpoint: list[str] = []

    def spawner(self, checkpoint: str | None) -> ConfinedSpawner:
        """It is a new one only if the sample needs other folders than the last."""
        wanted = self._folder.stat().st_ino, [checkpoint] if checkpoint else []
        is_same = wanted == (self._inode, self._checkpoint)
        if not (self._spawner and self._spawner.process.poll() is None and is_same):
            self.close()
            self._inode, self._checkpoint = wanted
            self._spawner = ConfinedSpawner(self.rules.allowing(writable=wanted[1]), is_kept=True)
        return self._spawner

    def remove_traps(self, keeps_files: bool) -> None:
        # Other samples can change a link in `work` at any time, so the output must be no link.
        with suppress(OSError):
            self.output.parent.chmod(0o700)
            if not stat.S_ISREG(self.output.lstat().st_mode):
                remove(self.output)
        if keeps_files:
            self.rules.allowing(self._checkpoint).remove_traps([self._folder, *self._checkpoint])

    def close(self) -> None:
        if self._spawner:
            self._spawner.close()
