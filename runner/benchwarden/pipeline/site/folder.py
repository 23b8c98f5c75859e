"""The site's folder. Results are only ever added; the pages that list them are made anew."""

from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import Field

from benchwarden.errors import UserError, not_ours, writing
from benchwarden.pipeline.site.addresses import pages_url, project_name
from benchwarden.pipeline.site.commits import commits_in, updated_commits
from benchwarden.report.folder import title_of
from benchwarden.report.html.renderer import render
from benchwarden.report.site.citation import Publisher
from benchwarden.report.site.entries import SiteCommit, SiteEntry, histories, main_line, slug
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
    """Marks the folder as a site, and keeps what a build in another place could not find out."""

    format: Literal[1] = 1
    project: str | None = None
    url: str | None = None
    commits: dict[str, SiteCommit] = Field(default_factory=dict)


class _ListedTest(NamedTuple):
    about: SiteEntry
    latest: list[SiteEntry]
    """One for each platform, the worst first."""
    results: int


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


def is_site(folder: Path) -> bool:
    return (folder / _MARK).exists()


class Site:
    def __init__(self, root: Path, clone: Path, project: str | None, url: str | None):
        """`clone` is asked about the commits. `project` and `url` replace those that it has."""
        self._root, self._clone = root, clone
        if not is_site(root):
            for taken in filter(Path.exists, (root / PAGE_FILE, root / TESTS_FOLDER)):
                raise UserError("this is not part of a site of results. Use another --out.", taken)
            write_whole(root / _MARK, SiteMark().model_dump_json() + "\n")
        mark = read_stored(SiteMark, root / _MARK, "a site")
        self._project, self._commits = project or mark.project, mark.commits
        self.url = url or mark.url or pages_url(root)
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
        if not self._project and commits_in(self._clone, [result.run.head or ""]):
            self._project = project_name(self._clone)
        with writing(place):
            write_version(file, public, result, place, Publisher(self._project, self.url))
        return place, True

    def write_lists(self) -> list[str]:
        """Write each test's history and the catalogue. Returns the commits that git lacks."""
        entries = self._entries()
        by_test = histories(entries)
        listed, withdrawn = [], set(filter(_is_history, self._root.glob(_HISTORIES)))
        for test, of_test in by_test.items():
            listed.append(row := _listed(of_test))
            charts, left_out = trends(main_line(of_test))
            context = {"entries": of_test, "trends": charts, "left_out": left_out}
            page = render("site/test.html", about=row.about, latest=row.latest, **context)
            # The results under an earlier name link to the history in their own folder.
            for name in {each.test for each in of_test} - (by_test.keys() - {test}):
                write_whole(file := self._root / TESTS_FOLDER / slug(name) / PAGE_FILE, page)
                withdrawn.discard(file)
        for file in withdrawn:
            with writing(file):
                file.unlink()
            with suppress(OSError):
                file.parent.rmdir()
        suites: dict[str, list[_ListedTest]] = {}
        for row in sorted(listed, key=lambda each: each.about.test.rpartition("/")[::2]):
            suites.setdefault(row.about.test.rpartition("/")[0], []).append(row)
        catalogue = render("site/catalogue.html", project=self._project, suites=suites)
        write_whole(self._root / PAGE_FILE, catalogue)
        return sorted({each.commit for each in entries if each.commit and not each.in_git})

    def _entries(self) -> list[SiteEntry]:
        """All entries, with what is known of their commits, which the site then keeps."""
        files = self._root.glob(f"{TESTS_FOLDER}/*/[0-9]*/{ENTRY_FILE}")
        entries = [read_stored(SiteEntry, file, "an entry") for file in files]
        wanted = {each.commit for each in entries if each.commit}
        commits = updated_commits(self._clone, wanted, self._commits)
        mark = SiteMark(project=self._project, url=self.url, commits=commits)
        write_whole(self._root / _MARK, without_addresses(mark.model_dump_json(indent=1)) + "\n")
        return [e.model_copy(update={"in_git": commits.get(e.commit or "")}) for e in entries]


def _listed(entries: list[SiteEntry]) -> _ListedTest:
    counting = main_line(entries)
    # A run that broke early says little about the test.
    about = next((each for each in reversed(counting) if each.samples), counting[-1])
    latest = {each.platform: each for each in counting}.values()
    return _ListedTest(
        about.model_copy(update={"test": entries[-1].test}),
        sorted(latest, key=lambda each: each.state.rank),
        len(entries),
    )


def _is_history(page: Path) -> bool:
    """Whether the page is a test's history, and not one that the user has put there."""
    return title_of(page) is not None and _LINK_TO_CATALOGUE in page.read_bytes()
