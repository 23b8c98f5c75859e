"""Users' Markdown as HTML that can do nothing but be read."""

import re
from html import escape
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markupsafe import Markup

from benchwarden.report.html.images import Images, NotShown
from benchwarden.words import legible

MAX_CHARACTERS = 60_000

_VOID = {"br", "hr"}
_KEPT = _VOID | {
    *("a", "b", "i", "u", "s", "em", "strong", "sub", "sup", "small", "code", "kbd", "del", "span"),
    *("p", "pre", "blockquote", "ul", "ol", "li", "dl", "dt", "dd", "details", "summary"),
    *("table", "caption", "thead", "tbody", "tr", "th", "td", "figure", "figcaption"),
}
# A document's headings rank below those of the page. A `div` could close one of the page's own.
_RENAMED = {"h1": "h3", "h2": "h4", "h3": "h5", "h4": "h6", "h5": "h6", "h6": "h6"} | {
    "div": "p",
    "center": "p",
    "font": "span",
    "tt": "code",
}
_ATTRIBUTES = {
    "href": re.compile(r"https?://\S+", re.IGNORECASE),
    "style": re.compile(r"text-align:(left|center|right)"),
    "colspan": re.compile(r"\d{1,2}"),
    "rowspan": re.compile(r"\d{1,2}"),
    "start": re.compile(r"\d{1,9}"),
    "width": re.compile(r"\d{1,4}%?"),
}


def safe_html(markdown: str, folder: Path, images: Images) -> Markup:
    """`markdown` with its images embedded, as far as they lie inside `folder`."""
    text = legible(markdown[:MAX_CHARACTERS])
    html = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(text)
    rewriter = _Rewriter(folder, images)
    # Some versions of the parser raise on a malformed `<![`.
    rewriter.feed(html.replace("<![", "&lt;!["))
    rewriter.close()
    if (cut := len(markdown) - MAX_CHARACTERS) > 0:
        rewriter.parts.append(f'<p class="note">{cut:,} more characters are left out.</p>')
    return Markup("".join(rewriter.parts))


class _Rewriter(HTMLParser):
    """Writes the harmless tags anew, balanced, and everything else as text.

    Sanitisers drop unknown tags, but in a readme `<target>` is usually a word of the sentence.
    """

    def __init__(self, folder: Path, images: Images):
        super().__init__()
        self.parts: list[str] = []
        self._open: list[str] = []
        self._folder = folder
        self._images = images

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        attributes = {name: value or "" for name, value in attrs}
        tag = _RENAMED.get(tag, tag)
        if tag == "img":
            self.parts.append(self._image(attributes))
        elif _is_kept(tag):
            self.parts.append(f"<{tag}{_harmless(attributes)}>")
            if tag not in _VOID:
                self._open.append(tag)
        else:
            self.handle_data(self.get_starttag_text() or "")

    def handle_startendtag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.handle_starttag(tag, attrs)

    def handle_endtag(self, tag: str) -> None:
        tag = _RENAMED.get(tag, tag)
        if not _is_kept(tag):
            self.handle_data(f"</{tag}>")
        elif tag in self._open:
            while self._close_innermost() != tag:
                pass

    def handle_data(self, data: str) -> None:
        self.parts.append(escape(data, quote=False))

    def set_cdata_mode(self, *arguments: object, **keywords: object) -> None:
        """A `<script>` or `<title>` is only text here, so it must not swallow what follows."""

    def close(self) -> None:
        super().close()
        while self._open:
            self._close_innermost()

    def _close_innermost(self) -> str:
        tag = self._open.pop()
        self.parts.append(f"</{tag}>")
        return tag

    def _image(self, attributes: dict[str, str]) -> str:
        source, alt = attributes.get("src", ""), attributes.get("alt", "")
        try:
            uri = self._images.embed(self._local(source))
        except NotShown as why:
            name = escape(unquote(source)[:200])
            return f'<span class="note">[The image {name} is not shown: {escape(str(why))}.]</span>'
        return f'<img src="{uri}" alt="{escape(alt)}"{_harmless(attributes)}>'

    def _local(self, source: str) -> Path:
        outside = NotShown("it is not a file in the test's folder")
        if re.match(r"[a-zA-Z][\w+.-]*:|//", source):
            raise outside
        try:
            path = (self._folder / unquote(re.split("[?#]", source)[0])).resolve()
        except (OSError, RuntimeError, ValueError):
            raise outside from None
        if not path.is_relative_to(self._folder.resolve()):
            raise outside
        return path


def _is_kept(tag: str) -> bool:
    return tag in _KEPT or tag in _RENAMED.values()


def _harmless(attributes: dict[str, str]) -> str:
    return "".join(
        f' {name}="{escape(value)}"'
        for name, value in attributes.items()
        if name in _ATTRIBUTES and _ATTRIBUTES[name].fullmatch(value)
    )
