"""Unpacks a downloaded file, so that nothing in it can reach outside its folder.

`extractall` is not used, since its guards are missing or can be evaded in some Pythons 3.11.
"""

import io
import lzma
import os
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, NamedTuple

from benchwarden.compression import decompressing
from benchwarden.errors import DISK_FULL

_BLOCK = 4096
"""The bytes that even an empty file or a link takes."""


class UnpackingFailed(Exception):
    """The message says why the file cannot be unpacked."""


class _Member(NamedTuple):
    name: str
    mode: int
    """The kind and the permissions, as in `st_mode`."""
    size: int
    content: IO[bytes]
    """A file's bytes, or where a link leads."""


class Unpacker:
    def __init__(self, most_bytes: int):
        self._most_bytes, self._written = most_bytes, 0

    def decompress(self, file: Path, target: Path) -> None:
        with _explained(), file.open("rb") as packed:
            if not (content := decompressing(packed)):
                raise UnpackingFailed("it is not compressed with gzip, xz or bzip2")
            with content:
                self._write(content, target)

    def unpack(self, archive: Path, folder: Path) -> None:
        folder.mkdir()
        folder, links = folder.resolve(), {}
        with _explained():
            for name, mode, size, content in _members(archive):
                if name.startswith("/") or ".." in name.split("/"):
                    raise UnpackingFailed(f"{name} would lie outside its folder")
                self._written += _BLOCK
                self._require_room(size)
                path = folder / name
                (path if stat.S_ISDIR(mode) else path.parent).mkdir(parents=True, exist_ok=True)
                if stat.S_ISLNK(mode):
                    links[path] = os.fsdecode(content.read(_BLOCK))
                elif not stat.S_ISDIR(mode):
                    self._write(content, path)
                    if mode & stat.S_IXUSR:
                        path.chmod(path.stat().st_mode | 0o111)
            _make_links(links, folder)

    def _write(self, content: IO[bytes], path: Path) -> None:
        with path.open("wb") as file:
            while piece := content.read(2**20):
                self._require_room(len(piece))
                self._written += file.write(piece)

    def _require_room(self, size: int) -> None:
        if self._written + size > self._most_bytes:
            raise UnpackingFailed(
                f"it holds more than {self._most_bytes // 10**6:,} MB, which is too much for its "
                "size or for the free space. Unpack it yourself, and give that folder as its path"
            )


def _make_links(links: dict[Path, str], folder: Path) -> None:
    """Links come last, so that nothing is written through one."""
    for path, target in links.items():
        path.symlink_to(target)
    for path in links:
        if not (path.exists() and path.resolve(strict=True).is_relative_to(folder)):
            raise UnpackingFailed(f"the link {path.relative_to(folder)} leads to nothing inside it")


def _members(archive: Path) -> Iterator[_Member]:
    if tarfile.is_tarfile(archive):
        with tarfile.open(archive) as tar:
            yield from (_of_tar(tar, member) for member in tar)
    elif zipfile.is_zipfile(archive):
        with zipfile.ZipFile(archive) as packed:
            for each in packed.infolist():
                mode = stat.S_IFDIR if each.is_dir() else each.external_attr >> 16
                with packed.open(each) as content:
                    yield _Member(each.filename, mode, each.file_size, content)
    else:
        raise UnpackingFailed("it is neither a zip nor a tar archive")


def _of_tar(tar: tarfile.TarFile, member: tarfile.TarInfo) -> _Member:
    if member.isdir() or member.issym():
        kind = stat.S_IFDIR if member.isdir() else stat.S_IFLNK
        return _Member(member.name, kind, 0, io.BytesIO(os.fsencode(member.linkname)))
    # A hard link gives the bytes of the member that it names.
    if not (content := tar.extractfile(member)):
        raise UnpackingFailed(f"{member.name} is a device or a pipe")
    return _Member(member.name, stat.S_IMODE(member.mode), member.size, content)


@contextmanager
def _explained() -> Iterator[None]:
    of_formats = (tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError)
    try:
        yield
    except OSError as error:
        if error.errno in DISK_FULL:
            raise
        raise UnpackingFailed(f"it is damaged ({error})") from None
    except (*of_formats, KeyError, RuntimeError, ValueError) as error:
        raise UnpackingFailed(f"it is damaged ({error})") from None
