"""One result at its lasting address. Once there, it is never written again."""

import hashlib
import json
import re
import shutil
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path

from benchwarden.report.page import framed
from benchwarden.report.rendering import render
from benchwarden.report.site.entries import entry, slug, started
from benchwarden.result.model import Result
from benchwarden.result.store import CAPTURE_FOLDER, PAGE_FILE, RESULT_FILE, SAMPLES_FILE

TESTS_FOLDER = "tests"
ENTRY_FILE = "entry.json"
ARCHIVE_FILE = "protocol.zip"


def address(file: Path, result: Result) -> Path:
    """From the site's root. It depends on what `file` says, not on who reads it or when."""
    content = json.dumps(json.loads(file.read_bytes()), sort_keys=True)
    commit = re.match("[0-9a-f]{7}", result.run.head or "")
    checksum = hashlib.sha256(content.encode()).hexdigest()[:10]
    parts = [started(result).date().isoformat(), commit and commit[0], checksum]
    return Path(TESTS_FOLDER, slug(result.test), "-".join(filter(None, parts)))


def write_version(file: Path, result: Result, place: Path) -> None:
    """In one step, so that a build that is cut short publishes no half of a result."""
    place.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".draft-", dir=place.parent) as scratch:
        draft = Path(scratch, place.name)
        draft.mkdir()
        shutil.copyfile(file, draft / RESULT_FILE)
        captured = list(_own_files(file.with_name(CAPTURE_FOLDER)))
        checksum = _archive(file, captured, draft / ARCHIVE_FILE) if captured else None
        test = file.with_name(CAPTURE_FOLDER) / "test"
        has_test = any(each.parent == test for each in captured)
        listed = entry(result, place.name, checksum, test if has_test else None)
        html = render("site/version.html", entry=listed, report=_report(file, result))
        (draft / PAGE_FILE).write_text(html, encoding="utf-8")
        (draft / ENTRY_FILE).write_text(listed.model_dump_json(), encoding="utf-8")
        draft.rename(place)


def _report(file: Path, result: Result) -> str:
    stored = next(_own_files(file.with_name(PAGE_FILE)), None)
    return framed(stored.read_text(encoding="utf-8", errors="replace") if stored else None, result)


def _archive(file: Path, captured: list[Path], path: Path) -> str:
    """Zip what `benchwarden replay` needs, and return the checksum."""
    files = [*_own_files(file.with_name(SAMPLES_FILE)), *captured]
    names = {RESULT_FILE: file} | {each.relative_to(file.parent).as_posix(): each for each in files}
    with zipfile.ZipFile(path, "w") as archive:
        for name, source in names.items():
            # Without the time of day, so that the same capture always has the same checksum.
            member = zipfile.ZipInfo(f"{path.parent.name}/{name}")
            member.compress_type = zipfile.ZIP_DEFLATED
            member.file_size = source.stat().st_size
            member.external_attr = (0o100755 if source.stat().st_mode & 0o100 else 0o100644) << 16
            with source.open("rb") as content, archive.open(member, "w") as packed:
                shutil.copyfileobj(content, packed)
    with path.open("rb") as written:
        return hashlib.file_digest(written, "sha256").hexdigest()


def _own_files(path: Path) -> Iterator[Path]:
    """The file, or those below the folder. A link could publish any file of this machine."""
    if path.is_symlink():
        return
    if path.is_file():
        yield path
    elif path.is_dir():
        for child in sorted(path.iterdir()):
            yield from _own_files(child)
