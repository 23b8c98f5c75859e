"""A test's `citation` file, which has one reference on each line."""

import re
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

from benchwarden.definitions.file_names import CITATION_FILES, find_file
from benchwarden.tables.text import read_typed, typed_lines

# At most three digits and then a space, so that neither a year nor a bare DOI loses its start.
_NUMBERING = re.compile(r"^(?:\[\d+\]\s*|\(?\d{1,3}[.)](?!\d)\s*|[-*]\s+)")
_DOI = re.compile(r"(?<!\d)10\.\d{4,9}/[^\s\"]+")
_OPENERS = {")": "(", "]": "[", ">": "<", "}": "{"}


@dataclass(frozen=True)
class Citation:
    text: str
    doi: str | None = None


def read_citations(folder: Path) -> list[Citation]:
    path = find_file(folder, *CITATION_FILES)
    lines = [line.strip() for _, line in typed_lines(read_typed(path), path)] if path else []
    texts = [_NUMBERING.sub("", line) for line in lines if not line.startswith("#")]
    return [Citation(text, _doi(text)) for text in texts if text]


def _doi(text: str) -> str | None:
    found = _DOI.search(text)
    if not found:
        return None
    doi = unquote(found[0]).partition("](")[0]
    # A DOI may hold brackets, as in 10.1016/S0022-2836(05)80360-2: only the sentence's are cut.
    while doi[-1] in ".,;:'" or _ends_in_stray_bracket(doi):
        doi = doi[:-1]
    return doi


def _ends_in_stray_bracket(text: str) -> bool:
    return text[-1] in _OPENERS and text.count(text[-1]) > text.count(_OPENERS[text[-1]])
