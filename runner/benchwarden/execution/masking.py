"""Telling which variables hold secrets, and masking those in output. Standard library only."""

from __future__ import annotations

import base64
import json
import mmap
import os
import re
import shutil
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote, quote_plus, unquote

from benchwarden.errors import writing

SECRET_NAME = re.compile(r"TOKEN|SECRET|PASSWORD|JWT|CREDENTIAL|_KEY", re.IGNORECASE)
"""Names that may hold a secret. MAX_TOKENS and SORT_KEY match too, so the value decides."""

_PASSWORD_NAME = re.compile(
    r"(TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|API_?KEY|(^|_)(PASS|PIN|PW)|_PWD)(_|$)",
    re.IGNORECASE,
)
_LOGIN = re.compile(
    r"(?<=://)[^\s/:@]*:(?!\d+/)\S*?@(?![^\s/]*@)"  # the password may hold / and @ unescaped
    r"|(?<=://)[^\s/:@]+@"
    r"|^[^\s/:@]+:[^\s/]*@"  # a proxy may lack its scheme
)
_URL_PATH = re.compile(r"://[^\s/]*(/\S*)")
_URL_TOKEN = re.compile(r"[\w-]*[^\W_]{16}[\w-]*|(?<=/t/)[\w-]+|(?<=token=)[^&]+")
_NUMBER = r"[-+]?[\d.]{1,15}([eE][-+]?\d+)?"
_PLAIN = re.compile(rf".{{0,7}}|[A-Za-z][a-z]{{,14}}|{_NUMBER}([,: ]+{_NUMBER})*")
_NO_PASSWORD = re.compile(r".{0,3}|\d{0,5}|true|false|none", re.IGNORECASE)
_WHOLE_WORD_BELOW = 12
"""A shorter word or number may be part of another by chance."""


class Secrets:
    """The secrets among some variables. Each is masked as `***NAME***`."""

    def __init__(
        self,
        env: Mapping[str, str],
        private: Collection[str] = (),
        others: Iterable[tuple[str, str]] = (),
    ):
        """`private` names those whose values are not in the repository. `others` are variables
        that the command does not get: they are masked too, and never restored."""
        self._given = dict(_masks(env.items(), private))
        self._masks = dict(_masks(others, private)) | self._given
        self._pattern = re.compile(b"|".join(map(_pattern, sorted(self._masks, key=len)[::-1])))
        self.longest = max(map(len, self._masks), default=0)

    def mask_bytes(self, output: bytes, skip: int = 0) -> bytes:
        """The output from the byte `skip` on. A secret that starts before it is masked too."""
        pieces = []
        for match in self._matches(output):
            if match.end() > skip:
                pieces += [output[skip : match.start()], self._masks[match[0]]]
                skip = match.end()
        return b"".join([*pieces, output[skip:]])

    def mask(self, text: str) -> str:
        return self.mask_bytes(text.encode(errors="replace")).decode() if self._masks else text

    def mask_json(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {self.mask_json(key): self.mask_json(each) for key, each in value.items()}
        if isinstance(value, list):
            return [self.mask_json(each) for each in value]
        return self.mask(value) if isinstance(value, str) else value

    def unmask(self, command: str) -> str:
        """Restore a command that a script built from a secret, and that was stored masked."""
        for secret, mask in self._given.items() if "***" in command else ():
            command = command.replace(os.fsdecode(mask), os.fsdecode(secret))
        return command

    def copy_masked(self, file: Path, copy: Path) -> None:
        """Copy a file with a star for each byte of a secret, which keeps any format's layout."""
        copy.parent.mkdir(parents=True, exist_ok=True)
        if not self._masks or not file.stat().st_size:
            shutil.copyfile(file, copy)
            return
        with writing(copy), file.open("rb") as source, copy.open("wb") as target:
            content = mmap.mmap(source.fileno(), 0, access=mmap.ACCESS_READ)
            with content, memoryview(content) as view:
                start = 0
                for match in self._matches(content):
                    target.write(view[start : match.start()])
                    target.write(b"*" * len(match[0]))
                    start = match.end()
                target.write(view[start:])

    def _matches(self, output: bytes | mmap.mmap) -> Iterator[re.Match[bytes]]:
        # Most output holds no secret, which `find` shows many times faster than the pattern.
        if any(output.find(secret) >= 0 for secret in self._masks):
            yield from self._pattern.finditer(output)


def without_logins(value: str) -> str:
    """A variable's value with the user names and passwords taken out of its URLs."""
    return _LOGIN.sub(lambda match: "" if _is_secret_login(match[0][:-1]) else match[0], value)


def _masks(
    variables: Iterable[tuple[str, str]], private: Collection[str]
) -> Iterator[tuple[bytes, bytes]]:
    """Each form of each secret, with a mask of its own so that it can be restored."""
    for name, value in variables:
        found = _secrets_in(name, value, name in private)
        forms = dict.fromkeys(form for secret in found for form in _printed_forms(secret))
        for number, form in enumerate(forms):
            label = f"{name}.{number}" if number else name
            yield os.fsencode(form), os.fsencode(f"***{label}***")


def _secrets_in(name: str, value: str, is_private: bool) -> Iterator[str]:
    parts = [value.strip(), *map(str.strip, value.splitlines())]
    if _PASSWORD_NAME.search(name) and not _NO_PASSWORD.fullmatch(parts[0]):
        yield from [] if _is_path(parts[0]) else parts[:1]
    if is_private or SECRET_NAME.search(name):
        yield from (part for part in parts if not (_PLAIN.fullmatch(part) or _is_path(part)))
    for login in filter(_is_secret_login, (each[:-1] for each in _LOGIN.findall(value))):
        user, _, password = login.partition(":")
        yield from (login, unquote(login))
        yield from [] if _NO_PASSWORD.fullmatch(password) else [password, unquote(password)]
        yield from [] if _PLAIN.fullmatch(user) else [user]
    for path in _URL_PATH.findall(value):
        yield from (token for token in _URL_TOKEN.findall(path) if not _PLAIN.fullmatch(token))


def _is_secret_login(login: str) -> bool:
    """Some servers take a token as the user's name."""
    return ":" in login or not _PLAIN.fullmatch(login)


def _is_path(value: str) -> bool:
    """A key in base64 may start with a slash too, but not with the name of a folder."""
    top = re.match(r"(/[^/:\s]+|~|\.\.?)(/|$)", value)
    return bool(top and os.path.isdir(os.path.expanduser(top[0])))  # noqa: PTH111, PTH112


def _printed_forms(secret: str) -> list[str]:
    """As programs show it: plain, in a URL, in JSON, and in an Authorization header."""
    raw = os.fsencode(secret)
    forms = [secret, quote(raw, safe=""), quote_plus(raw), json.dumps(secret)[1:-1]]
    return [*forms, base64.b64encode(raw).decode()]


def _pattern(secret: bytes) -> bytes:
    if len(secret) >= _WHOLE_WORD_BELOW:
        return re.escape(secret)
    if secret.isdigit():
        return rb"(?<![\w.])" + secret + rb"(?!\.?\w)"
    return rb"(?<!\w)" + secret + rb"(?!\w)" if secret.isalpha() else re.escape(secret)
