"""One result at its permanent address. Once there, it is never written again."""

import hashlib
import json
import re
import shutil
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path

from markupsafe import Markup

from benchwarden.busy_files import patiently
from benchwarden.definitions.file_names import is_document
from benchwarden.report.html.page import chapter, page
from benchwarden.report.html.renderer import render
from benchwarden.report.site.citation import Publisher
from benchwarden.report.site.entries import SiteEntry, entry, slug, started
from benchwarden.report.site.stored_page import inert_page
from benchwarden.result.capture import (
    CAPTURE_FILE,
    COMMANDS_FILE,
    TEST_FOLDER,
    Capture,
    read_capture,
)
from benchwarden.result.model import Result
from benchwarden.result.store import CAPTURE_FOLDER, PAGE_FILE, RESULT_FILE, SAMPLES_FILE
from benchwarden.tables.text import read_text
from benchwarden.words import without_addresses

TESTS_FOLDER = "tests"
ENTRY_FILE = "entry.json"
ARCHIVE_FILE = "protocol.zip"


def address(text: str, result: Result) -> Path:
    """The result's folder, from the site's root. It depends only on the content of result.json."""
    content = json.dumps(json.loads(text), sort_keys=True)
    commit = re.match("[0-9a-f]{7}", result.run.head or "")
    checksum = hashlib.sha256(content.encode()).hexdigest()[:10]
    parts = [started(result).date().isoformat(), commit and commit[0], checksum]
    return Path(TESTS_FOLDER, slug(result.test), "-".join(filter(None, parts)))


def capture_beside(file: Path) -> Capture | None:
    folder = file.with_name(CAPTURE_FOLDER)
    return read_capture(folder) if folder / CAPTURE_FILE in _regular_files(folder) else None


def write_version(
    file: Path, public: str, result: Result, place: Path, publisher: Publisher
) -> None:
    """Publish the result in `file` with the text `public`, in one atomic step."""
    place.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".draft-", dir=place.parent) as scratch:
        draft = Path(scratch, place.name)
        draft.mkdir()
        (draft / RESULT_FILE).write_text(public, encoding="utf-8")
        checksum = None
        if capture := capture_beside(file):
            members = {RESULT_FILE: public.encode(), **dict(_replay_files(file.parent, capture))}
            checksum = _archive(members, draft / ARCHIVE_FILE)
        test = file.with_name(CAPTURE_FOLDER) / TEST_FOLDER
        listed = entry(
            result, place.name, checksum, test if capture and any(_regular_files(test)) else None
        )
        listed = SiteEntry.model_validate_json(without_addresses(listed.model_dump_json()))
        citation = publisher.citation(listed, Path(TESTS_FOLDER, listed.slug, place.name))
        report = _report(file, result)
        html = render("site/version.html", entry=listed, citation=citation, report=report)
        (draft / PAGE_FILE).write_text(html, encoding="utf-8")
        (draft / ENTRY_FILE).write_text(listed.model_dump_json(), encoding="utf-8")
        patiently(draft.rename, place)


def _report(file: Path, result: Result) -> Markup:
    """The stored page, or else a new one without plots."""
    if stored := next(_regular_files(file.with_name(PAGE_FILE)), None):
        return inert_page(stored.read_text(encoding="utf-8", errors="replace"))
    return inert_page(page([chapter(result, None)]))


def _replay_files(folder: Path, capture: Capture) -> Iterator[tuple[str, Path | bytes]]:
    """What `benchwarden replay` needs, by name. The user may have saved other files beside it."""
    yield f"{CAPTURE_FOLDER}/{CAPTURE_FILE}", capture.model_dump_json(indent=1).encode()
    for name in (SAMPLES_FILE, f"{CAPTURE_FOLDER}/{COMMANDS_FILE}"):
        yield from ((name, file) for file in _regular_files(folder / name))
    # Without that record, a file may be one that was never committed, or the content of a link.
    if capture.uncommitted is None:
        return
    test = folder / CAPTURE_FOLDER / TEST_FOLDER
    for file in _regular_files(test):
        name, content = file.relative_to(test).as_posix(), file.read_bytes()
        if hashlib.sha256(content).hexdigest() == capture.inputs.get(name):
            member = f"{CAPTURE_FOLDER}/{TEST_FOLDER}/{name}"
            yield member, without_addresses(read_text(file)).encode() if is_document(name) else file


def _archive(members: dict[str, Path | bytes], path: Path) -> str:
    """Write the zip file, and return the checksum."""
    with zipfile.ZipFile(path, "w") as archive:
        for name, source in members.items():
            # The member has no timestamp, so that the same capture always has the same checksum.
            member = zipfile.ZipInfo(f"{path.parent.name}/{name}")
            member.compress_type = zipfile.ZIP_DEFLATED
            is_program = isinstance(source, Path) and source.stat().st_mode & 0o100
            member.external_attr = (0o100755 if is_program else 0o100644) << 16
            if isinstance(source, bytes):
                archive.writestr(member, source)
                continue
            member.file_size = source.stat().st_size
            with source.open("rb") as content, archive.open(member, "w") as packed:
                shutil.copyfileobj(content, packed)
    with path.open("rb") as written:
        return hashlib.file_digest(written, "sha256").hexdigest()


def _regular_files(path: Path) -> Iterator[Path]:
    """The file, or those below the folder, without links: they could publish any file."""
    if path.is_symlink():
        return
    if path.is_file():
        yield path
    elif path.is_dir():
        for child in sorted(path.iterdir()):
            yield from _regular_files(child)
