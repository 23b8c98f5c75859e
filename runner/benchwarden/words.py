"""Small pieces of wording that every layer's messages share."""

import difflib
import os
import re
from collections.abc import Iterable
from pathlib import Path

HIDDEN_ADDRESS = "[mail address]"
_LIKE_AN_ADDRESS = re.compile(
    r"(?<![\w.+\\-])(?P<url>(?<=://))?(?P<name>[\w.+\\-]++)(?:@|%40|&#64;)"
    r"(?P<host>(?:[\w-]++\.){1,10})(?P<ending>[^\W\d_]{2,24}+)(?![^\W_])(?=(?P<path>:[\w/~])?)"
)
_UP_TO_LAST_ESCAPE = re.compile(r"(?>[^\\]*+\\(?:u[0-9A-Fa-f]{4}|.?))*+")
_USUAL_ENDING = re.compile("(?i)..|com|edu|gov|net|org")
_FILE_ENDING = re.compile(
    "cif|csv|dat|extxyz|gro|gz|inp|jpe?g|json|log|mol|np[yz]|out|pdb|pdbqt|png|sdf|sif|svg|traj"
    "|tsv|txt|vasp|xyz|ya?ml"
)


def nearest(name: str, known: Iterable[str], similarity: float = 0.6) -> str | None:
    """The known name of which `name` is most likely a misspelling."""
    by_folded = {each.casefold(): each for each in known}
    close = difflib.get_close_matches(name.casefold(), by_folded, n=1, cutoff=similarity)
    return by_folded[close[0]] if close else None


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or else lists them."""
    choices = list(known)
    if close := nearest(name, choices):
        return f"Did you mean '{close}'?"
    return f"Choose from {listing(choices, limit=30)}." if choices else "There are none."


def listing(names: Iterable[str], limit: int = 5) -> str:
    """'a, b and c', or 'a, b and 7 more' beyond the limit."""
    shown = list(names)
    if len(shown) > limit:
        shown = [*shown[:limit], f"{len(shown) - limit:,} more"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def counted(count: int, noun: str) -> str:
    """'1 sample', '1,200 samples'."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def sample_name(number: int | str, target: str) -> str:
    """'sample 1 of target 32', since a target's name may be a number."""
    return f"sample {number}" if target == "default" else f"sample {number} of target {target}"


def failures(failed: int, expected: int) -> str:
    """'3 failed', '3 failed as expected', '202 failed, 199 of them as expected'."""
    if expected in (0, failed):
        return f"{failed:,} failed{' as expected' if expected else ''}"
    return f"{failed:,} failed, {expected:,} of them as expected"


def sentence(text: str) -> str:
    """The text with a capital at its start and one full stop at its end."""
    return f"{text[:1].upper()}{text[1:]}{'' if text.endswith(('.', '?', '!')) else '.'}"


def figure(value: float, *beside: float | None) -> str:
    """A number in four digits, or in as many as it takes to differ from the numbers `beside`."""
    others = [other for other in beside if other is not None and other != value]
    for digits in range(4, 17):
        text = _rounded(value, digits)
        if all(text != _rounded(other, digits) for other in others):
            return text
    return repr(value)


def _rounded(value: float, digits: int) -> str:
    # Energies such as -26012.3 read badly as -2.601e+04.
    whole_digits = len(f"{abs(value):.0f}")
    return f"{value + 0.0:.{max(digits, whole_digits) if whole_digits < 13 else digits}g}"


def duration(seconds: float) -> str:
    """'0.4 s', '12 s', '3 min 20 s', '2 h 5 min'."""
    if seconds < 9.95:
        return f"{seconds:.2g} s"
    minutes, rest = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    parts = [(hours, "h"), (minutes, "min")] if hours else [(minutes, "min"), (rest, "s")]
    return " ".join(f"{count:,} {unit}" for count, unit in parts if count)


def from_here(path: Path) -> Path:
    """The path relative to the working directory, as the user would type it."""
    try:
        return Path(os.path.relpath(path))
    except ValueError:  # it is on another drive
        return path


def legible(text: str) -> str:
    """The text without colour codes, control characters, and characters that XML forbids."""
    text = re.sub(r"\x1b\[[0-9;?]*[A-Za-z]", "", re.sub("\r\n?", "\n", text))
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]", "\ufffd", text)


def printable(text: str) -> str:
    """Escape GitHub's workflow commands. Use it only to print, as it alters `${name##[a-z]}`."""
    # GitHub's runner obeys `::name::` at the start of a line and `##[name]` anywhere in it.
    return re.sub(r"(?m)^([^\S\n]*)::", r"\1: :", legible(text)).replace("##[", "## [")


def without_addresses(text: str) -> str:
    """Replace each mail address with a label. JSON, HTML and CSV stay valid."""
    has_sign = "@" in text or "%40" in text or "&#64;" in text
    return _LIKE_AN_ADDRESS.sub(_hide_address, text) if has_sign else text


def _hide_address(found: re.Match[str]) -> str:
    # In JSON, the n of a line break before the address is not a part of it.
    escapes = _UP_TO_LAST_ESCAPE.match(found["name"])
    before = escapes[0] if escapes else ""
    name = found["name"].removeprefix(before)
    is_remote = found["url"] is not None or found["path"] or name == "git" or name.endswith(".git")
    is_licence_server = name.isdigit() and len(name) <= 5
    # Chemists have names such as CO@Pt.fcc and li@c60.xyz.
    is_compound = not (found["host"].islower() or _USUAL_ENDING.fullmatch(found["ending"]))
    is_file = _FILE_ENDING.fullmatch(found["ending"])
    if not name or is_remote or is_licence_server or is_compound or is_file:
        return found[0]
    return before + HIDDEN_ADDRESS
