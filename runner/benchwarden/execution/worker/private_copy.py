"""A worker's own copy of the built repository, clean for each sample."""

from __future__ import annotations

import shutil
import stat
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

from benchwarden.execution.worker.disk import remove
from benchwarden.execution.worker.manifest import Manifest
from benchwarden.execution.worker.tasks import BuiltCode


class PrivateCopy:
    """It is made once, and later samples cost only the undoing of what the last one changed.

    Hard links would be cheaper, but `>>` writes through them.
    """

    def __init__(self, repository: BuiltCode, scratch: Path):
        self._repository = repository
        self._original = Path(repository.tree)
        self._parent = Path(tempfile.mkdtemp(prefix="copy-", dir=repository.copies_in or scratch))
        self.tree = self._parent / "source"
        self.project = self.tree / repository.project
        self._clean: Manifest | None = None

    def reset(self) -> None:
        if self._clean:
            # A sample may have left a folder that cannot be written to.
            with suppress(PermissionError):
                self._undo(self._clean)
                return
        remove(self.tree)
        _copy_tree(self._original, self.tree)
        for name in self._repository.old_outputs:
            if not (self.project / name).parent.resolve().is_relative_to(self.tree.resolve()):
                continue  # a link leads out of the copy, to files that are not ours
            is_linked_folder = (self.project / name).is_dir()
            remove(self.project / name)
            if is_linked_folder:
                (self.project / name).mkdir()
        self._clean = Manifest.of(self.tree)

    def written(self) -> set[Path]:
        """What the last sample made or changed."""
        changes = (self._clean or Manifest({})).changes_to(Manifest.of(self.tree))
        return {self.tree / name for name in changes.added + changes.changed}

    def close(self) -> None:
        remove(self._parent)

    def _undo(self, clean: Manifest) -> None:
        changes = clean.changes_to(Manifest.of(self.tree))
        # Python would take the bytecode of a module of the same size and second for the next one's.
        for name in (each for each in changes.added + changes.changed if each.endswith(".py")):
            remove((self.tree / name).with_name("__pycache__"))
        for name in reversed(changes.added):
            remove(self.tree / name)
        for name in sorted(changes.changed + changes.removed):
            remove(self.tree / name)
            if stat.S_ISDIR(clean.items[name].mode):
                (self.tree / name).mkdir(parents=True)
            else:
                (self.tree / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(self._original / name, self.tree / name, follow_symlinks=False)


def _copy_tree(tree: Path, copy: Path) -> None:
    """Keep the files' times, so that make builds nothing again."""
    # GNU's cp shares the blocks where the file system can, and does not copy hard links as such.
    command = ["cp", "-RP", "--preserve=mode,timestamps", "--reflink=auto", str(tree), str(copy)]
    with suppress(OSError, subprocess.CalledProcessError):
        subprocess.run(command, check=True, capture_output=True, start_new_session=True)
        return
    remove(copy)
    shutil.copytree(tree, copy, symlinks=True)
