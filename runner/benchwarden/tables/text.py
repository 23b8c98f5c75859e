"""Users' files as text, whichever program or system saved them."""

import io
import re
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from pathlib import Path

import charset_normalizer

from benchwarden.errors import UserError
from benchwarden.tables.limits import MAX_TABLE_BYTES, MAX_TYPED_BYTES, MAX_TYPED_LINE

LFS_POINTER = b"version https://git-lfs"

_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
_OTHER_ENCODING = "in an encoding that is not read, such as UTF-16 without a byte order mark"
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
    """Decode a file's bytes to text with LF line ends and no byte order mark."""
    _check_size(len(data), source, limit)
    if data.startswith(LFS_POINTER):
        raise UserError("this is only a Git LFS pointer. Run `git lfs pull`.", source)
    # The library judges by how much a sample looks like prose, which misreads tables and coloured
    # output. With an empty sample, it takes the first encoding in which all the bytes are valid.
    match = charset_normalizer.from_bytes(
        data.removeprefix(BOM_UTF8),
        cp_isolation=_ENCODINGS,
        steps=1,
        chunk_size=0,
        preemptive_behaviour=False,
    ).best()
    if match is None or data.startswith(_BINARY_STARTS):
        raise _not_text(data, source)
    text = str(match)
    # Programs do print control characters, but nearly any binary file is valid Windows-1252.
    if "\0" in text or (match.encoding != "utf_8" and _CONTROL.search(text)):
        raise _not_text(data, source)
    if "\r" in text:
        text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    # Joining files with `cat` leaves marks in the middle too.
    return text.replace("\ufeff", "")


def read_text(path: Path, limit: int = MAX_TABLE_BYTES) -> str:
    return decode(read_bytes(path, limit), path, limit)


def read_typed(path: Path) -> str:
    """Read a file that a person types, which has a lower size limit than a table."""
    return read_text(path, MAX_TYPED_BYTES)


def lines_of(text: str) -> Iterator[str]:
    """Like `text.split("\\n")`, but without holding all lines in memory at once."""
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
    """Yield each line with its number, and refuse a line that is too long."""
    for number, line in enumerate(lines_of(text), 1):
        if len(line) > MAX_TYPED_LINE:
            problem = f"the line is over the limit of {MAX_TYPED_LINE:,} characters. Break it up."
            raise UserError(problem, source, number)
        yield number, line


def without_comment(text: str) -> str:
    """Cut each line at the first # that starts a word."""
    return _COMMENT.sub("", text)


def read_bytes(path: Path, limit: int) -> bytes:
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


def _not_text(data: bytes, source: str | Path) -> UserError:
    kinds = (f"{kind}, not text" for start, kind in _BINARY.items() if data.startswith(start))
    kind = next(kinds, f"binary or damaged, or {_OTHER_ENCODING}")
    return UserError(f"the file is {kind}. Save it as plain text (UTF-8).", source)
