"""Holds a sample's structures until the driver, which alone reads the scores, has chosen."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Mapping
from pathlib import Path

from benchwarden.compression import MAX_UNPACKED_BYTES
from benchwarden.execution.worker.journal import Record
from benchwarden.execution.worker.secrets import Secrets
from benchwarden.execution.worker.withheld import may_hide_a_secret

_MOST_FILES = 1000


def held_structures(found: Mapping[str, Path], folder: Path, secrets: Secrets) -> Record:
    """Copy the files to `folder/HELD/SHA256`. A problem with them does not fail the sample."""
    if len(found) > _MOST_FILES:
        return {"problem": f"the sample wrote over {_MOST_FILES:,} files that match"}
    for name, file in found.items():
        if not os.access(file, os.R_OK):
            return {"problem": f"the sample left {name} without the permission to read it"}
        if file.stat().st_size > MAX_UNPACKED_BYTES:
            return {"problem": f"{name} is over {MAX_UNPACKED_BYTES // 10**6} MB"}
        if may_hide_a_secret(file, secrets):
            return {"problem": f"{name} may hold a secret in a form that cannot be masked"}
    held, checksums = folder / os.urandom(8).hex(), {}
    for name, file in found.items():
        secrets.copy_masked(file, draft := held / "draft")
        checksums[name] = hashlib.sha256(draft.read_bytes()).hexdigest()
        draft.replace(held / checksums[name])
    return {"held": held.name, "files": checksums}
