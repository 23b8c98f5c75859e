"""Pieces of GitHub-flavoured Markdown, with users' text escaped and limited to a size in bytes."""

import re
from collections.abc import Iterable, Sequence
from urllib.parse import quote

from benchwarden.report.verdicts import split_reason
from benchwarden.words import legible, without_addresses

_MARKUP = re.compile(r"[\\`*\[\]<>&|~$]|(?<![^\W_])_|_(?![^\W_])|^[=#]|^[-+](?!\d)")
_LIST_NUMBER = re.compile(r"^(\d+)([.)])(?= |$)")
# GitHub finds mentions, references, addresses and emoji after it has undone every escape.
# Only a character in between stops it, and the word joiner is invisible.
_AUTOLINK = re.compile(r"(?i)(@|#|\bgh(?=-\d)|\bwww(?=\.)|:)(?=\S)")
_PROPOSED_KEY = re.compile(r"(?<= )(`read: [^`|]*`)")
_WORD_JOINER = "\u2060"
_CUT_SHORT = "*Cut short here. The report has everything.*"


def clip(words: str, limit: int) -> str:
    """At most `limit` bytes of UTF-8, ending in an ellipsis if some were dropped."""
    raw = words.encode(errors="replace")
    return raw.decode() if len(raw) <= limit else raw[: limit - 3].decode(errors="ignore") + "…"


def one_line(words: str, limit: int) -> str:
    """The text on one line and without mail addresses, for a post or a mail."""
    return clip(" ".join(without_addresses(legible(words)).split()), limit)


def text(words: str, limit: int = 200) -> str:
    """One line that shows as it was typed, in a paragraph, a heading or a table's cell."""
    return _escaped(one_line(words, limit))


def _escaped(line: str) -> str:
    unlinked = _AUTOLINK.sub(rf"\1{_WORD_JOINER}", line)
    return _LIST_NUMBER.sub(r"\1\\\2", _MARKUP.sub(r"\\\g<0>", unlinked))


def reason_text(reason: str, limit: int) -> str:
    """A result's reason. Only its answer is shortened, and its next commands are set as code."""
    answer, steps = split_reason(reason)
    # A command holds no back quote, so nothing in it can close its span.
    advice = (f" {words}, run `{one_line(command, 4000)}`." for words, command in steps)
    # A proposed key is set as code too, since a copy with a word joiner in it would not work.
    pieces = enumerate(_PROPOSED_KEY.split(one_line(answer, limit)))
    return "".join([*(piece if at % 2 else _escaped(piece) for at, piece in pieces), *advice])


def code_block(log: str, limit: int = 2000) -> str:
    """The end of a log, in a fence that nothing in it can close."""
    raw = without_addresses(legible(log)).strip("\n").encode()
    shown = ("…" if len(raw) > limit else "") + raw[-limit:].decode(errors="ignore")
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", shown))])
    return f"{fence}text\n{shown}\n{fence}"


def code_span(command: str) -> str:
    """One line of code, between more back quotes than any run of them inside."""
    line = one_line(command, 4000)
    quotes = "`" * max([1, *(len(run) + 1 for run in re.findall("`+", line))])
    return f"{quotes} {line} {quotes}" if quotes[1:] else f"`{line}`"


def link(label: str, url: str) -> str:
    return f"[{label}]({quote(url, safe=':/?=&#%')})"


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """A table of cells that are Markdown already."""
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def document(blocks: Iterable[str], limit: int) -> str:
    """As many of the first blocks as fit. None is cut, so no fence or escape is left open."""
    kept: list[str] = []
    room = limit - len(_CUT_SHORT) - 1
    for block in filter(None, blocks):
        room -= len(block.encode()) + 2
        if room < 0:
            kept.append(_CUT_SHORT)
            break
        kept.append(block)
    return "\n\n".join(kept) + "\n"
