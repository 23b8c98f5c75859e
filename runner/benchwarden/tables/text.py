"""Users' files as text, whichever program or system saved them."""

import codecs
import io
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from benchwarden.errors import UserError
from benchwarden.tables.limits import MAX_TABLE_BYTES, MAX_TYPED_BYTES, MAX_TYPED_LINE

LFS_POINTER = b"version https://git-lfs"

_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",  # before UTF-16's, with which it starts
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_BINARY = {
    b"PK\x03\x04": "a spreadsheet or a zip archive",
    b"\xd0\xcf\x11\xe0": "a spreadsheet or another Office file",
    b"\x1f\x8b": "compressed with gzip",
    b"\x89HDF": "an HDF5 file",
    b"\x93NUMPY": "a numpy file",
    b"%PDF-": "a PDF",
}
_BINARY_STARTS = tuple(_BINARY)
_COMMENT = re.compile(r"(?m)(?:^|[^\S\n])#.*")
_CONTROL = re.compile(r"[\x00-\x06\x0e-\x19]")
_SPLIT_AT_ONCE = 1_000_000


def decode(data: bytes, source: str | Path, limit: int = MAX_TABLE_BYTES) -> str:
    """The text, with LF line ends and no byte order mark."""
    _check_size(len(data), source, limit)
    if data.startswith(LFS_POINTER):
        raise UserError("this is only a Git LFS pointer. Run `git lfs pull`.", source)
    if b"\0" in data or data.startswith(_BINARY_STARTS):
        text = _wide(data, source)
    else:
        try:
            text = data.decode()
        except UnicodeDecodeError:
            text = _legacy(data, source)
    if "\r" in text:
        text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    # Joining files with `cat` leaves marks in the middle too.
    return text.replace("\ufeff", "")


def read_text(path: Path, limit: int = MAX_TABLE_BYTES) -> str:
    return decode(_read_bytes(path, limit), path, limit)


def read_typed(path: Path) -> str:
    """A file that a person types."""
    return read_text(path, MAX_TYPED_BYTES)


def lines_of(text: str) -> Iterator[str]:
    """As `text.split("\\n")`, without holding all lines at once."""
    start = 0
    while (end := text.find("\n", start + _SPLIT_AT_ONCE)) >= 0:
        yield from text[start:end].split("\n")
        start = end + 1
    yield from text[start:].split("\n")


def replaced(text: str, edits: Iterable[tuple[tuple[int, int], str]]) -> str:
    """Replace spans, given in order. `re.sub` would hold a string for each until its end."""
    edited, at = io.StringIO(), 0
    for (start, end), new in edits:
        edited.write(text[at:start] + new)
        at = end
    if not at:
        return text
    for start in range(at, len(text), _SPLIT_AT_ONCE):
        edited.write(text[start : start + _SPLIT_AT_ONCE])
    return edited.getvalue()


def typed_lines(text: str, source: str | Path) -> Iterator[tuple[int, str]]:
    """Each with its number."""
    for number, line in enumerate(lines_of(text), 1):
        if len(line) > MAX_TYPED_LINE:
            problem = f"the line is over the limit of {MAX_TYPED_LINE:,} characters. Break it up."
            raise UserError(problem, source, number)
        yield number, line


def without_comment(text: str) -> str:
    """Each line up to a # that starts a word."""
    return _COMMENT.sub("", text)


def _read_bytes(path: Path, limit: int) -> bytes:
    try:
        with path.open("rb") as file:
            _check_size(path.stat().st_size, path, limit)
            data = bytearray()
            while piece := file.read(1 << 16):  # a pipe has no size to ask for
                data += piece
                _check_size(len(data), path, limit)
    except FileNotFoundError:
        raise UserError("there is no such file. Check its name and folder.", path) from None
    except IsADirectoryError:
        raise UserError("this is a folder. Name a file.", path) from None
    except OSError as error:
        raise UserError(f"the file cannot be read: {error.strerror}.", path) from None
    return bytes(data)


def _check_size(size: int, source: str | Path, limit: int) -> None:
    if size > limit:
        problem = f"the file is over the limit of {limit // 10**6} MB. Write only what is needed."
        raise UserError(problem, source)


def _wide(data: bytes, source: str | Path) -> str:
    encoding = next((name for mark, name in _MARKS.items() if data.startswith(mark)), None)
    if encoding is None:
        start = data[:200]
        for name, high_bytes in (("utf-16-le", start[1::2]), ("utf-16-be", start[::2])):
            if high_bytes.count(0) > 0.7 * len(high_bytes):
                encoding = name
    try:
        if encoding and not _CONTROL.search(text := data.decode(encoding)):
            return text
    except UnicodeDecodeError:
        pass
    raise _not_text(data, source)


def _legacy(data: bytes, source: str | Path) -> str:
    if data.startswith(tuple(_MARKS)):
        return _wide(data, source)
    text = data.removeprefix(codecs.BOM_UTF8).decode("cp1252", errors="replace")
    if _CONTROL.search(text):
        raise _not_text(data, source)
    return text


def _not_text(data: bytes, source: str | Path) -> UserError:
    kinds = (kind for start, kind in _BINARY.items() if data.startswith(start))
    kind = next(kinds, "binary or damaged")
    return UserError(f"the file is {kind}, not text. Save it as plain text (UTF-8).", source)
