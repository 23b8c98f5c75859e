"""A result's stored page as a part of a version's page. In a frame, only one sheet would print."""

import re

import nh3
from markupsafe import Markup

from benchwarden.words import legible

_TAGS = nh3.ALLOWED_TAGS | {
    *("style", "main", "section", "tfoot", "label", "input", "meter", "progress", "picture"),
    *("svg", "g", "defs", "use", "symbol", "title", "desc", "text", "tspan", "image", "marker"),
    *("path", "line", "polyline", "polygon", "rect", "circle", "ellipse", "pattern", "stop"),
    *("clipPath", "mask", "linearGradient", "radialGradient"),
}
_ADDRESSES = {"href": r"#|https?://|data:", "src": "data:"}
"""How an address may start. The files beside a stored page are not published."""


def inert_page(stored: str) -> Markup:
    """The page's styles and content, without what could run, load, redirect or send anything.

    Code under test could have written it. The policy in frame.html is the second barrier.
    """
    without_title = re.sub("<title>[^<]*</title>", "", legible(stored), count=1)
    html = nh3.clean(
        without_title,
        tags=_TAGS,
        clean_content_tags={"script"},
        generic_attribute_prefixes={""},
        attribute_filter=_allowed_value,
        url_schemes={"http", "https", "data"},
        link_rel=None,
    )
    return Markup(html)


def _allowed_value(tag: str, attribute: str, value: str) -> str | None:
    if attribute in _ADDRESSES:
        return value if re.match(_ADDRESSES[attribute], value) else None
    return None if attribute.startswith("on") or attribute in ("srcset", "ping") else value
