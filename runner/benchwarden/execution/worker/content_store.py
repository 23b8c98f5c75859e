"""Files in the state folder, each stored once under its SHA-256."""

from __future__ import annotations

import hashlib
import os
import re
from dataclasses import dataclass
from pathlib import Path

from benchwarden.busy_files import patiently
from benchwarden.execution.worker.secrets import Secrets

CONTENTS = "contents"
MARKER = ".benchwarden-contents"
STORED_NAME = re.compile(r"[0-9a-f]{64}|\.draft-[0-9a-f]{16}")


@dataclass(frozen=True)
class ContentStore:
    state: str
    run_folder: str
    """The run's notes there keep `prune` from the files that it uses."""

    @property
    def folder(self) -> Path:
        return Path(self.state, CONTENTS)

    def path_of(self, checksum: str) -> Path:
        return self.folder / checksum

    def note_use(self, checksum: str) -> None:
        notes = Path(self.run_folder, "uses", CONTENTS)
        notes.mkdir(parents=True, exist_ok=True)
        (notes / checksum).touch()

    def put(self, file: Path, secrets: Secrets) -> str:
        """Store a file with its secrets masked, and return the checksum of what was stored."""
        self.folder.mkdir(parents=True, exist_ok=True)
        if not (self.folder / MARKER).exists():
            (self.folder / MARKER).touch()
        draft = self.folder / f".draft-{os.urandom(8).hex()}"
        try:
            secrets.copy_masked(file, draft)
            digest = hashlib.sha256()
            with draft.open("r+b") as content:
                while piece := content.read(1 << 20):
                    digest.update(piece)
                os.fsync(content.fileno())
            self.note_use(digest.hexdigest())
            patiently(draft.replace, self.path_of(digest.hexdigest()))
        finally:
            draft.unlink(missing_ok=True)
        return digest.hexdigest()
