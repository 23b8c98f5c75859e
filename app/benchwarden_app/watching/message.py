"""One piece of news, as mail and as a comment. All its words are plain text, and stay so."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from benchwarden.report.markup import code_block, link, one_line, reason_text, text

_PARAGRAPH_BYTES = 2500


@dataclass(frozen=True)
class Command:
    line: str


@dataclass(frozen=True)
class Message:
    title: str
    paragraphs: Sequence[str | Command]
    links: Mapping[str, str] = field(default_factory=dict)
    """Addresses by their labels."""

    @property
    def plain(self) -> str:
        blocks = [
            f"    {one_line(each.line, _PARAGRAPH_BYTES)}"
            if isinstance(each, Command)
            else one_line(each, _PARAGRAPH_BYTES)
            for each in (f"{self.title}.", *self.paragraphs)
        ]
        links = "\n".join(f"{label}: {url}" for label, url in self.links.items())
        return "\n\n".join(filter(None, [*blocks, links])) + "\n"

    @property
    def markdown(self) -> str:
        blocks = [
            code_block(each.line)
            if isinstance(each, Command)
            else reason_text(each, _PARAGRAPH_BYTES)
            for each in self.paragraphs
        ]
        return "\n\n".join(filter(None, [f"### {text(self.title)}", *blocks, self.link_line]))

    @property
    def link_line(self) -> str:
        return " · ".join(link(label, url) for label, url in self.links.items())
