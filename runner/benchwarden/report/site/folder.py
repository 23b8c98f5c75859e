"""The site's folder. Results are only ever added; the pages that list them are made anew."""

from pathlib import Path
from typing import Literal

from benchwarden.errors import UserError, not_ours, writing
from benchwarden.report.folder import title_of
from benchwarden.report.html.renderer import render
from benchwarden.report.site.entries import SiteEntry, histories, slug
from benchwarden.report.site.trends import trends
from benchwarden.report.site.versions import (
    ENTRY_FILE,
    TESTS_FOLDER,
    address,
    capture_beside,
    write_version,
)
from benchwarden.result.base import Model
from benchwarden.result.model import Result
from benchwarden.result.state import State
from benchwarden.result.store import PAGE_FILE, read_stored, write_whole
from benchwarden.words import listing, without_addresses

_MARK = "benchwarden-site.json"
_HISTORIES = f"{TESTS_FOLDER}/*/{PAGE_FILE}"
_LINK_TO_CATALOGUE = b'<nav><a href="../../index.html">All tests</a></nav>'


class SiteMark(Model):
    format: Literal[1] = 1


def why_not_published(file: Path, result: Result) -> str | None:
    """Why the result is not worth a permanent address, or None if it is."""
    if not result.state.has_verdict:
        return "it did not finish"
    if why := result.run.why_not_whole:
        return why
    if result.state is State.MEASURED and not (result.metrics or result.bisection):
        return "it is a calibration"
    if result.bisection:
        return "it is a bisection"
    if result.run.dirty or not result.run.head:
        return "it ran on code that was not committed"
    capture = capture_beside(file)
    if capture and capture.uncommitted:
        return f"it ran with files that were not committed: {listing(capture.uncommitted)}"
    return None


class Site:
    def __init__(self, root: Path):
        self._root = root
        if not (root / _MARK).exists():
            for taken in filter(Path.exists, (root / PAGE_FILE, root / TESTS_FOLDER)):
                raise UserError("this is not part of a site of results. Use another --out.", taken)
            write_whole(root / _MARK, SiteMark().model_dump_json() + "\n")
        read_stored(SiteMark, root / _MARK, "a site")
        for page in [*root.glob(PAGE_FILE), *root.glob(_HISTORIES)]:
            is_written_anew = page.parent == root or any(page.parent.glob(f"*/{ENTRY_FILE}"))
            if is_written_anew and title_of(page) is None:
                raise not_ours(page)
        # GitHub Pages would otherwise run the site through Jekyll.
        (root / ".nojekyll").touch()

    def add(self, file: Path, result: Result) -> tuple[Path, bool]:
        """The folder of the result in `file`, and whether it is new."""
        stored = file.read_text(encoding="utf-8")
        public = without_addresses(stored)
        # The site may hold a result from before mail addresses were taken out.
        for place in (self._root / address(text, result) for text in (stored, public)):
            if place.exists():
                return place, False
        with writing(place):
            write_version(file, public, result, place)
        return place, True

    def write_lists(self) -> Path:
        """Write each test's history and the catalogue, and return the catalogue's file."""
        files = self._root.glob(f"{TESTS_FOLDER}/*/[0-9]*/{ENTRY_FILE}")
        by_test = histories(read_stored(SiteEntry, file, "an entry") for file in files)
        listed, withdrawn = [], set(filter(_is_history, self._root.glob(_HISTORIES)))
        for test, entries in by_test.items():
            charts, left_out = trends(entries)
            # A run that broke early says little about the test.
            about = next((each for each in reversed(entries) if each.samples), entries[-1])
            about = about.model_copy(update={"test": entries[-1].test})
            context = {"entries": entries, "trends": charts, "left_out": left_out}
            page = render("site/test.html", about=about, **context)
            # The results under an earlier name link to the history in their own folder.
            for name in {each.test for each in entries} - (by_test.keys() - {test}):
                write_whole(file := self._root / TESTS_FOLDER / slug(name) / PAGE_FILE, page)
                withdrawn.discard(file)
            listed.append((about, entries[-1], len(entries)))
        for file in withdrawn:
            with writing(file):
                file.unlink()
        suites: dict[str, list[tuple[SiteEntry, SiteEntry, int]]] = {}
        for row in sorted(listed, key=lambda each: each[0].test.rpartition("/")[::2]):
            suites.setdefault(row[0].test.rpartition("/")[0], []).append(row)
        write_whole(self._root / PAGE_FILE, render("site/catalogue.html", suites=suites))
        return self._root / PAGE_FILE


def _is_history(page: Path) -> bool:
    """Whether the page is a test's history, and not one that the user has put there."""
    return title_of(page) is not None and _LINK_TO_CATALOGUE in page.read_bytes()
