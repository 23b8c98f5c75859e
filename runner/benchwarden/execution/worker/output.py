"""Finding a sample's output, and making it fit for the journal."""

from __future__ import annotations

import io
import os
import re
import stat
import zipfile
from collections.abc import Collection
from pathlib import Path

from benchwarden.compression import MAX_UNPACKED_BYTES, check_unpacked_size, decompressed
from benchwarden.errors import UserError
from benchwarden.execution.worker.journal import Record
from benchwarden.execution.worker.secrets import Secrets

_HOLDS_SECRET = "it holds a secret, which cannot be masked in a binary file. Leave the secret out."


def read_output(path: str | Path, secrets: Secrets) -> Record:
    try:
        found = os.stat(path)  # noqa: PTH116 (pathlib would add 3% to a trivial sample)
    except OSError:
        found = None
    if not (found and stat.S_ISREG(found.st_mode)):
        return {"problem": "it wrote no file to {output}"}
    if found.st_size > MAX_UNPACKED_BYTES:
        return {"problem": f"its output is over {MAX_UNPACKED_BYTES // 10**6} MB"}
    try:
        with io.FileIO(path) as file:
            data = file.readall()
        # Latin-1 carries any bytes through JSON unchanged.
        return {"output": (_masked(data, secrets) if secrets.longest else data).decode("latin-1")}
    except PermissionError:
        return {"problem": "its output may not be read"}
    except UserError as error:
        return {"output": "", "unreadable": error.problem}


def read_named_output(
    pattern: str, folder: Path, written: Collection[Path] | None, secrets: Secrets
) -> Record:
    """Read the one file that matches. In a copy of the repository, `written` are the new ones."""
    files = sorted(folder.glob(pattern)) if not pattern.startswith("/") else []
    # A file that came with the code, or a link to one elsewhere, is no result of this sample.
    inside = folder.resolve()
    own = [each for each in files if each.resolve().is_relative_to(inside) and each.is_file()]
    if written is not None:
        new = {each.parent.resolve() / each.name for each in written}
        own = [each for each in own if each.resolve() in new]
    if len(own) == 1:
        return read_output(own[0], secrets)
    if own:
        names = ", ".join(str(each.relative_to(folder)) for each in own[:5])
        problem = f"it wrote {len(own)} files that match {pattern}, and only one is read: {names}"
    else:
        others = "; what has that name is a link, a folder or came with the code" if files else ""
        problem = f"it wrote no file {pattern}{others}"
    return {"problem": secrets.mask(problem)}


def without_source(report: str, source: Path, folder: Path) -> str:
    """A suite's report without the code's place, so that a case has one name on every commit.

    A parameter may be a path. And without a file of settings, pytest names each module by its
    path from the folder that holds both the code and the sample's `folder`.
    """
    inside = folder.resolve()
    for code in (source, source.resolve()):
        # In a parameter, pytest doubles Windows's backslashes.
        for path in {
            f"{code.as_posix()}/",
            f"{code}{os.sep}",
            f"{code}{os.sep}".replace("\\", "\\\\"),
        }:
            report = re.sub(rf"(?<![\w./-]){re.escape(_as_latin(path))}", "", report)
        shared = next((each for each in (code, *code.parents) if inside.is_relative_to(each)), code)
        if below := code.relative_to(shared).parts:
            module = _as_latin(".".join(below))
            report = report.replace(f' classname="{module}.', ' classname="')
    return report


def _as_latin(path: str) -> str:
    return os.fsencode(path).decode("latin-1")


def hides_a_secret(data: bytes, secrets: Secrets) -> bool:
    """Whether a file whose bytes are masked still holds one, as when it is compressed."""
    try:
        return _masked(data, secrets) != data
    except UserError as error:
        return error.problem == _HOLDS_SECRET


def _masked(data: bytes, secrets: Secrets) -> bytes:
    """Text is masked. A binary file is stored whole or not at all, since a mask would break it."""
    content = decompressed(data, "")
    if b"\0" not in content:
        masked = secrets.mask_bytes(content)
        return data if masked == content else masked
    if any(shows_a_secret(part, secrets) for part in {content, *members_of(content)}):
        raise UserError(_HOLDS_SECRET)
    return data


def shows_a_secret(data: bytes, secrets: Secrets) -> bool:
    # Without its zeros, text in UTF-16 or UTF-32 is found too.
    return any(secrets.mask_bytes(form) != form for form in (data, data.replace(b"\0", b"")))


def members_of(data: bytes) -> list[bytes]:
    """The files of a zip archive, such as xlsx and npz. Any other file is its own only member."""
    if not data.startswith(b"PK\x03\x04"):
        return [data]
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            check_unpacked_size(sum(each.file_size for each in archive.infolist()), "")
            return [archive.read(each) for each in archive.infolist()]
    except UserError:
        raise
    except Exception as error:  # each method of compression has errors of its own
        raise UserError(f"the archive cannot be read ({type(error).__name__}).") from None
