"""The manual's pages, as their headings, code blocks, code spans and links."""

import re
from dataclasses import dataclass
from functools import cache

from markdown_it import MarkdownIt

from tests.support.tools import ROOT

PAGES = [
    "README.md",
    ".github/CONTRIBUTING.md",
    *sorted(f"docs/{file.name}" for file in (ROOT / "docs").glob("*.md")),
]


@dataclass(frozen=True)
class Block:
    where: str
    heading: str
    language: str
    text: str
    path: str | None
    """The name of the file that it shows, from a line such as `cutoffs`: above it."""
    run_by: str | None
    not_run: str | None
    """The reason."""

    @property
    def is_excused(self):
        return bool(self.run_by or self.not_run)


@cache
def _tokens(page):
    return MarkdownIt().enable("table").parse((ROOT / page).read_text(encoding="utf-8"))


def blocks(page, heading=None):
    """Fenced or indented; all of the page, or those directly under one heading."""
    return [block for block in _blocks(_tokens(page), page) if heading in (None, block.heading)]


def _blocks(tokens, page):
    heading, caption, mark = "", "", ""
    for at, token in enumerate(tokens):
        if token.type == "heading_open":
            heading = tokens[at + 1].content
        elif token.type == "inline":
            caption, mark = token.content, ""
        elif token.type == "html_block":
            mark = token.content.strip()
        elif token.type in ("fence", "code_block"):
            yield Block(
                where=f"{page}:{token.map[0] + 1}",
                heading=heading,
                language=token.info,
                text=token.content,
                path=_group(r"`([^`]+)`:", caption),
                run_by=_group(r"<!-- run by (\S+) -->", mark),
                not_run=_group(r"<!-- not run: (.+) -->", mark),
            )
            caption = mark = ""


def _group(pattern, text):
    return (found := re.fullmatch(pattern, text)) and found[1]


def _inline(page):
    return [child for token in _tokens(page) for child in token.children or ()]


def spans(page):
    """The code in sentences and tables."""
    return [child.content for child in _inline(page) if child.type == "code_inline"]


def links(page):
    found = (child.attrs.get("href") or child.attrs.get("src") for child in _inline(page))
    return [link for link in found if link]


def anchors(page):
    """The anchors of a page's headings, as GitHub makes them."""
    tokens = _tokens(page)
    titles = [tokens[at + 1].content for at, t in enumerate(tokens) if t.type == "heading_open"]
    return [re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles]
