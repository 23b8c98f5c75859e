"""Users' Markdown as sanitised HTML, which runs no script and makes no request."""

import re
from html import escape
from pathlib import Path
from urllib.parse import unquote

import nh3
from markdown_it import MarkdownIt
from markupsafe import Markup

from benchwarden.report.html.images import ImageEmbedder, NotShown
from benchwarden.words import legible

MAX_CHARACTERS = 60_000

_TAGS = {
    *("a", "b", "i", "u", "s", "em", "strong", "sub", "sup", "small", "code", "kbd", "del", "span"),
    *("p", "br", "hr", "pre", "blockquote", "ul", "ol", "li", "dl", "dt", "dd", "h3", "h4", "h5"),
    *("h6", "table", "caption", "thead", "tbody", "tr", "th", "td", "figure", "figcaption"),
    *("details", "summary"),
}
# A document's headings rank below those of the page.
_RENAMED = {"h1": "h3", "h2": "h4", "h3": "h5", "h4": "h6", "h5": "h6"}
_RENAMED |= {"div": "p", "center": "p", "font": "span", "tt": "code"}
_ATTRIBUTES = {
    "href": r"(?i)https?://\S+",
    "style": r"text-align:(left|center|right)",
    "colspan": r"\d{1,2}",
    "rowspan": r"\d{1,2}",
    "start": r"\d{1,9}",
    "width": r"\d{1,4}%?",
}
"""The allowed attributes, each with the pattern of its allowed values."""
_IMAGE_OR_TAG = re.compile(
    r"""(?i)(?P<image><img\s(?>"[^"]*"|'[^']*'|[^'"<>])*+>)"""
    r"|<(?P<slash>/?)(?P<name>(?!!--)[^\s/<>]+)"
)


def safe_html(markdown: str, folder: Path, images: ImageEmbedder) -> Markup:
    """Render `markdown`, and embed those of its images that lie inside `folder`."""
    embedded: set[str] = set()

    def prepare(found: re.Match[str]) -> str:
        if found["image"]:
            return _image(found["image"], folder, images, embedded)
        name = found["name"].lower()
        name = _RENAMED.get(name, name)
        # nh3 drops unknown tags, but in a readme `<target>` is usually a word of the sentence.
        return f"<{found['slash']}{name}" if name in _TAGS else f"&lt;{found[0][1:]}"

    def allowed_value(tag: str, attribute: str, value: str) -> str | None:
        if attribute == "src":
            return value if value in embedded else None
        return value if attribute == "alt" or re.fullmatch(_ATTRIBUTES[attribute], value) else None

    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    html = nh3.clean(
        _IMAGE_OR_TAG.sub(prepare, parser.render(legible(markdown[:MAX_CHARACTERS]))),
        tags=_TAGS | {"img"},
        attributes={"*": set(_ATTRIBUTES), "img": {"src", "alt"}},
        attribute_filter=allowed_value,
        url_schemes={"http", "https", "data"},
        link_rel=None,
    )
    if (cut := len(markdown) - MAX_CHARACTERS) > 0:
        html += f'<p class="note">{cut:,} more characters are left out.</p>'
    return Markup(legible(html))


def _image(tag: str, folder: Path, images: ImageEmbedder, embedded: set[str]) -> str:
    """The tag with its file as a data URI, which is added to `embedded`; or else a note."""
    attributes: dict[str, str] = {}
    # This call only reads the tag's attributes.
    nh3.clean(tag, attribute_filter=lambda _, name, value: attributes.setdefault(name, value))
    source = attributes.get("src", "")
    try:
        uri = images.embed(_local_file(source, folder))
    except NotShown as why:
        note = f"[The image {unquote(source)[:200]} is not shown: {why}.]"
        return f"<small>{escape(note)}</small>"
    embedded.add(uri)
    # HTML keeps the first of two attributes with one name.
    return f'<img src="{uri}"{tag[len("<img") :]}'


def _local_file(source: str, folder: Path) -> Path:
    outside = NotShown("it is not a file in the test's folder")
    if not source or re.match(r"[a-zA-Z][\w+.-]*:|//", source):
        raise outside
    try:
        path = (folder / unquote(re.split("[?#]", source)[0])).resolve()
    except (OSError, RuntimeError, ValueError):
        raise outside from None
    if not path.is_relative_to(folder.resolve()):
        raise outside
    return path
