"""A test's readme: eight headings, each with guiding questions as `####` lines."""

import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from markdown_it import MarkdownIt

from benchwarden.definitions.file_names import README_FILES, find_file
from benchwarden.tables.text import read_typed

HEADINGS: dict[str, tuple[str, ...]] = {
    "Author and date": ("Who set the test up, and when?",),
    "Purpose of the test": ("What does it test, and why does that matter?",),
    "Benchmark dataset": (
        "Which targets are in the set, and why these?",
        "Where do the inputs come from, and how were they prepared?",
    ),
    "Protocol": (
        "What does one sample do? Is the method published?",
        "How many CPU hours does a run take?",
    ),
    "Performance metrics": (
        "Which metrics are used, and why these?",
        "What makes the test pass or fail, and how were the cutoffs chosen?",
    ),
    "Key results": (
        "What are the results compared with: experiment, a publication, an earlier version?",
        "Which targets are outliers, and why?",
    ),
    "Definitions and comments": ("What else does someone need to know to understand the results?",),
    "Limitations": (
        "What does the test not cover?",
        "How could the dataset, the metrics or the protocol be improved?",
    ),
}

# People shorten and reword the headings. These are the words that they keep.
_KEY_WORDS = {
    "Author and date": {"author"},
    "Purpose of the test": {"purpose"},
    "Benchmark dataset": {"dataset", "data"},
    "Protocol": {"protocol"},
    "Performance metrics": {"metric"},
    "Key results": {"result"},
    "Definitions and comments": {"definition", "comment"},
    "Limitations": {"limitation"},
}
_WITHOUT_SPACE = re.compile(r"(?m)^( {0,3}#{2,6})(?=[^#\s])")
_QUESTION_LEVEL = 4
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)


class _Heading(NamedTuple):
    """A heading takes up `lines[start:end]`, which includes any underline."""

    start: int
    end: int
    level: int
    text: str


class Readme:
    def __init__(self, path: Path, text: str):
        self.path = path
        self._lines = text.split("\n")
        found = list(_headings(text))
        self._known = {name: match for name in HEADINGS if (match := _find(name, found))}
        self._headings = [
            each for each in found if each.level != _QUESTION_LEVEL or each in self._known.values()
        ]
        self._questions = {each.start for each in set(found) - set(self._headings)}

    def unanswered(self) -> list[tuple[str, int | None]]:
        """Each heading without an answer, with its line, or with None if it is absent."""
        return [
            (name, heading.start + 1 if heading else None)
            for name in HEADINGS
            if not (heading := self._known.get(name)) or not self._is_answered(heading)
        ]

    def markdown(self) -> str:
        """The text to show: without the questions and the headings that have no answer."""
        changed = dict.fromkeys(self._questions, "")
        for heading in self._headings:
            changed[heading.start] = _with_spaces(self._lines[heading.start])
        for heading in self._known.values():
            if not self._is_answered(heading):
                changed |= dict.fromkeys(range(heading.start, heading.end), "")
        return "\n".join(changed.get(at, line) for at, line in enumerate(self._lines))

    def _is_answered(self, heading: _Heading) -> bool:
        not_text = set(self._questions)
        end = len(self._lines)
        for later in (each for each in self._headings if each.start > heading.start):
            if later.level <= heading.level or later in self._known.values():
                end = later.start
                break
            not_text.update(range(later.start, later.end))
        body = "\n".join(self._lines[at] for at in range(heading.end, end) if at not in not_text)
        return bool(_COMMENT.sub("", body).strip())


def read_readme(folder: Path) -> Readme | None:
    path = find_file(folder, *README_FILES)
    return Readme(path, read_typed(path)) if path else None


def template(title: str) -> str:
    """The readme of a new test."""
    blocks = [
        f"# {title}",
        "<!-- Answer under each heading. The report leaves out the questions (the #### lines). -->",
    ]
    for heading, questions in HEADINGS.items():
        blocks += [f"## {heading}", *(f"#### {question}" for question in questions)]
    return "\n\n".join(blocks) + "\n"


def _with_spaces(text: str) -> str:
    """People write `##AUTHOR`, which Markdown takes for a heading only with a space."""
    return _WITHOUT_SPACE.sub(r"\1 ", text)


def _headings(text: str) -> Iterator[_Heading]:
    """The headings that are not inside a list or a quotation."""
    tokens = MarkdownIt().disable("inline").parse(_with_spaces(text))
    for opening, inline in pairwise(tokens):
        if opening.type == "heading_open" and opening.level == 0 and opening.map:
            start, end = opening.map
            yield _Heading(start, end, int(opening.tag.removeprefix("h")), inline.content)


def _find(name: str, headings: list[_Heading]) -> _Heading | None:
    """The heading that is `name` or a part of it, or else a short one with its key word."""
    mentions = [each for each in headings if _words(each.text) & _KEY_WORDS[name]]
    own_words = _words(name) | _KEY_WORDS[name] | {"set"}
    shortened = [each for each in mentions if _words(each.text) <= own_words]
    reworded = [
        each
        for each in mentions
        if each.level != _QUESTION_LEVEL and len(_words(each.text)) <= 5 and not _is_title(each)
    ]
    return min(shortened or reworded, key=lambda each: (_is_title(each), each.level), default=None)


def _is_title(heading: _Heading) -> bool:
    return heading.start == 0 and heading.level == 1


def _words(text: str) -> set[str]:
    return {word.removesuffix("s") for word in re.findall(r"[a-z]{2,}", text.lower())}
