"""A sentence that several rows of a table share stands once, below the table."""

from collections import Counter
from collections.abc import Iterable

_SHORT = 30
"""Up to so many characters are read faster than a footnote is looked up."""


def footnotes(problems: Iterable[str | None]) -> dict[str, int]:
    """The number of each sentence that becomes a footnote."""
    counts = Counter(each for each in problems if each and len(each) > _SHORT)
    shared = (text for text, count in counts.items() if count > 1)
    return {text: number for number, text in enumerate(shared, 1)}
