"""What people and scripts add to a page: figures, sections, the readme and citations."""

from dataclasses import dataclass, field
from pathlib import Path

from markupsafe import Markup

from benchwarden.definitions.file_names import CITATION_FILES, README_FILES, find_file
from benchwarden.definitions.files.citations import Citation, read_citations
from benchwarden.definitions.files.readme import read_readme
from benchwarden.errors import UserError
from benchwarden.report.evidence import Evidence, Figure, MarkdownSection
from benchwarden.report.html.images import ImageEmbedder, NotShown
from benchwarden.report.html.safe_html import MAX_CHARACTERS, safe_html
from benchwarden.words import counted

MAX_FIGURES = 60
MAX_SECTIONS = 60
MAX_SECTION_CHARACTERS = 2 * MAX_CHARACTERS
"""The limit for all sections together."""


@dataclass(frozen=True)
class Picture:
    caption: str
    name: str
    uri: str = ""
    problem: str = ""


@dataclass
class Documents:
    pictures: list[list[Picture]] = field(default_factory=list)
    """A group for each figure: the base's version if there is one, and then the head's."""
    sections: list[tuple[str, Markup]] = field(default_factory=list)
    script_notes: list[str] = field(default_factory=list)
    readme: Markup = field(default_factory=Markup)
    readme_notes: list[str] = field(default_factory=list)
    citations: list[Citation] = field(default_factory=list)


def documents(evidence: Evidence, room: int) -> Documents:
    """Collect the documents. Their images take at most `room` bytes."""
    found, images = Documents(), ImageEmbedder(room)
    figures = evidence.figures[:MAX_FIGURES]
    groups = [[each.base, each] if each.base else [each] for each in figures]
    to_come = iter(range(sum(map(len, groups)), 0, -1))
    found.pictures = [[_picture(each, images, next(to_come)) for each in group] for group in groups]
    sections = _sections_that_fit(list(evidence.sections[:MAX_SECTIONS]))
    found.sections = [(s.title, safe_html(s.markdown, evidence.folder, images)) for s in sections]
    if count := len(evidence.figures) - len(figures):
        found.script_notes.append(f"Left out: {counted(count, 'more figure')}.")
    if count := len(evidence.sections) - len(sections):
        found.script_notes.append(f"Left out: {counted(count, 'more section')}.")
    try:
        if _is_in_project(evidence, README_FILES, found):
            _add_readme(found, evidence.folder, images)
        if _is_in_project(evidence, CITATION_FILES, found):
            found.citations = read_citations(evidence.folder)
    except (UserError, OSError) as error:
        found.readme_notes.append(f"Not shown: {error}")
    return found


def _is_in_project(evidence: Evidence, names: tuple[str, ...], found: Documents) -> bool:
    """Refuse a link that leaves the project, which could put any file on the page."""
    file, root = find_file(evidence.folder, *names), evidence.root or evidence.folder
    if file and file.is_symlink() and not file.resolve().is_relative_to(root.resolve()):
        found.readme_notes.append(f"Not shown: {file.name} is a link that leaves the project.")
        return False
    return True


def _picture(figure: Figure, images: ImageEmbedder, others: int) -> Picture:
    try:
        return Picture(figure.caption, figure.path.name, uri=images.embed(figure.path, others))
    except NotShown as why:
        return Picture(figure.caption, figure.path.name, problem=str(why))


def _sections_that_fit(sections: list[MarkdownSection]) -> list[MarkdownSection]:
    while sum(min(len(s.markdown), MAX_CHARACTERS) for s in sections) > MAX_SECTION_CHARACTERS:
        sections.pop()
    return sections


def _add_readme(found: Documents, folder: Path, images: ImageEmbedder) -> None:
    if readme := read_readme(folder):
        found.readme = safe_html(readme.markdown(), folder, images)
        if unanswered := [heading.lower() for heading, _ in readme.unanswered()]:
            found.readme_notes.append(f"The readme has no text under: {'; '.join(unanswered)}.")
