"""Users' text, made fit for HTML and XML."""

import re

_COLOUR_CODES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_FORBIDDEN = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def legible(text: str) -> str:
    """Without the characters that XML forbids.

    `words.printable` also disarms workflow commands, which would change a `${name##[a-z]}` in
    a command that someone copies from the page.
    """
    return _FORBIDDEN.sub("\ufffd", _COLOUR_CODES.sub("", re.sub("\r\n?", "\n", text)))


def beginning(text: str, limit: int = 200) -> str:
    left_out = len(text) - limit
    return f"{text[:limit]}… ({left_out:,} more characters)" if left_out > 30 else text


def ending(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"…{text[-limit:]}"
