"""gzip, xz and bzip2, recognised by their first bytes. The worker uses this too."""

from __future__ import annotations

import importlib
import io
import re
from typing import IO

from benchwarden.errors import UserError

MAX_UNPACKED_BYTES = 256_000_000

_SIGNATURE = re.compile(rb"(?P<gzip>\x1f\x8b\x08)|(?P<lzma>\xfd7zXZ\x00)|(?P<bz2>BZh[1-9]1AY&SY)")


def decompressing(file: IO[bytes]) -> IO[bytes] | None:
    """A reader of a compressed file's content, or None if the file is not compressed."""
    found = _SIGNATURE.match(file.read(16))
    file.seek(0)
    # Some builds of Python lack one of the three, which must not affect other files.
    return importlib.import_module(str(found.lastgroup)).open(file) if found else None


def decompressed(data: bytes, source: str) -> bytes:
    """The content of a compressed file, or the data itself if it is not compressed."""
    content = io.BytesIO()
    try:
        if not (file := decompressing(io.BytesIO(data))):
            return data
        with file:
            while content.tell() <= MAX_UNPACKED_BYTES and (piece := file.read(1 << 20)):
                content.write(piece)
    except Exception as error:  # each of the modules has errors of its own
        raise UserError(f"the file cannot be decompressed ({error}).", source) from None
    check_unpacked_size(content.tell(), source)
    return content.getvalue()


def check_unpacked_size(size: int, source: str) -> None:
    if size > MAX_UNPACKED_BYTES:
        limit = f"the limit of {MAX_UNPACKED_BYTES // 10**6} MB"
        problem = f"the file is over {limit} once decompressed. Write only what is needed."
        raise UserError(problem, source)
