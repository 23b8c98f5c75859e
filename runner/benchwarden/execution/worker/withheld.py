"""Files that stay out of results, since a secret may be in them where no mask reaches it."""

from __future__ import annotations

import mmap
import os
import re
from pathlib import Path

from benchwarden.compression import decompressed
from benchwarden.errors import UserError
from benchwarden.execution.worker.output import members_of, shows_a_secret
from benchwarden.execution.worker.secrets import Secrets

SUFFIX = ".withheld"
LARGEST_SEARCHED = 64_000_000  # it is unpacked in memory

_PACKED = re.compile(
    rb"\x89HDF\r\n\x1a\n|PAR1\x15|ARROW1\0|MATLAB 5\.0|root\0"  # NetCDF 4 is HDF5
    rb"|\x1f\x8b\x08|\xfd7zXZ\0|BZh[1-9]1AY&SY|PK\x03\x04|7z\xbc\xaf"
    rb'|\x28\xb5\x2f\xfd|\x04"M\x18'  # zstd and lz4
)
_BLOCK = 512
_STARTS = (0, 512, 1024, 2048)  # HDF5 may follow a block of the program's own


def may_hide_a_secret(file: Path, secrets: Secrets) -> bool:
    """Whether a copy with masked bytes might still hold one."""
    if not (secrets.longest and (size := file.stat().st_size)):
        return False
    if size > LARGEST_SEARCHED:
        with (
            file.open("rb") as opened,
            mmap.mmap(opened.fileno(), 0, access=mmap.ACCESS_READ) as whole,
        ):
            return _is_packed(whole)
    data = file.read_bytes()
    try:
        parts = members_of(decompressed(data, ""))
    except UserError:
        return True
    parts = [secrets.mask_bytes(data)] if parts == [data] else parts
    return any(_is_packed(each) or shows_a_secret(each, secrets) for each in parts)


def _is_packed(content: bytes | mmap.mmap) -> bool:
    is_tar = content[257:262] == b"ustar"
    starts = range(0, len(content), _BLOCK) if is_tar else _STARTS
    return any(_PACKED.match(content, at) for at in starts)


def withhold(kept: Path, name: str) -> None:
    """Note one of the files in a sample's folder `kept`. Scripts see no note in that folder."""
    kept.parent.mkdir(parents=True, exist_ok=True)
    with Path(f"{kept}{SUFFIX}").open("ab") as names:
        names.write(os.fsencode(name) + b"\0")


def withheld_in(kept: Path) -> set[Path]:
    """The files that were noted for a sample's folder."""
    names = Path(f"{kept}{SUFFIX}")
    found = names.read_bytes().split(b"\0") if names.is_file() else []
    return {kept / os.fsdecode(name) for name in found if name}
