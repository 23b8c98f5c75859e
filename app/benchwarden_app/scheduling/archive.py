"""A workflow's untrusted zip archive. Files are read by name under size limits, never unpacked."""

import tempfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import PurePosixPath
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

from benchwarden.errors import BenchwardenError
from benchwarden.github.action.artifact import EXTRACT_BYTES, EXTRACT_FILE_BYTES

_MOST_FILES = 10_000
_ENTRY = b"PK\x01\x02"
"""The signature that starts each entry of a zip archive's directory."""


class BadArchive(BenchwardenError):
    def __init__(self, fault: str):
        super().__init__(f"The workflow's results were refused: {fault}.")


class Archive:
    def __init__(self, file: ZipFile):
        self._file = file
        entries = file.infolist()
        _check_size(sum(entry.file_size for entry in entries))
        for entry in entries:
            path = PurePosixPath(entry.filename.replace("\\", "/"))
            if path.is_absolute() or ".." in path.parts:
                raise BadArchive("the archive names a path outside its folder")
            # Python unpacks the other methods without a limit.
            if entry.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
                raise BadArchive("the archive is compressed in an unusual way")

    def read(self, name: str) -> bytes | None:
        try:
            entry = self._file.getinfo(name)
        except KeyError:
            return None
        if entry.file_size > EXTRACT_FILE_BYTES:
            raise BadArchive(f"{name} is larger than {EXTRACT_FILE_BYTES // 10**6} MB")
        try:
            with self._file.open(entry) as file:
                return file.read(entry.file_size + 1)
        except (BadZipFile, EOFError, OSError, RuntimeError, ValueError, zlib.error):
            raise BadArchive("the archive is damaged") from None


@contextmanager
def opened(size: int, pieces: Iterable[bytes]) -> Iterator[Archive]:
    """Download an archive. `size` is GitHub's figure, so that a large one is refused unfetched."""
    _check_size(size)
    with tempfile.TemporaryFile() as file:
        entries = 0
        for piece in pieces:
            file.write(piece)
            _check_size(file.tell())
            # Entries are counted here, since `ZipFile` would first load millions of them.
            if (entries := entries + piece.count(_ENTRY)) > _MOST_FILES:
                raise BadArchive(f"the archive has more than {_MOST_FILES:,} files")
        try:
            archive = ZipFile(file)
        except (BadZipFile, OSError, RuntimeError, ValueError):
            raise BadArchive("it is not a zip archive") from None
        yield Archive(archive)


def _check_size(size: int) -> None:
    if size > EXTRACT_BYTES:
        raise BadArchive(f"the archive is larger than {EXTRACT_BYTES // 10**6} MB")
