"""Finding the variables that hold secrets, and masking those in output."""

from __future__ import annotations

import base64
import html
import json
import mmap
import os
import re
import shutil
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import IO, Any
from urllib.parse import quote, quote_plus, unquote

from benchwarden.errors import writing

SECRET_NAME = re.compile(r"TOKEN|SECRET|PASSWORD|JWT|CREDENTIAL|_KEY", re.IGNORECASE)
"""Names that may hold a secret. MAX_TOKENS and SORT_KEY match too, so the value decides."""

_PASSWORD_NAME = re.compile(
    r"(TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|API_?KEY|(^|_)PASS|_PWD)(_|$)"
    r"|(^|_)(PIN|PW)[_\d]*$",  # not I_MPI_PIN_DOMAIN or PW_BASIS
    re.IGNORECASE,
)
_LOGIN = re.compile(
    r"(?<=://)[^\s/:@]*:(?!\d+/)\S*?@(?![^\s/]*@)"  # the password may hold / and @ unescaped
    r"|(?<=://)[^\s/:@]+@"
    r"|^[^\s/:@]+:[^\s/]*@"  # a proxy may lack its scheme
)
_URL_PATH = re.compile(r"://[^\s/]*(/\S*)")
_URL_TOKEN = re.compile(r"[\w-]*[^\W_]{16}[\w-]*|(?<=/t/)[\w-]+|(?<=token=)[^&]+")
_NUMBER = r"[-+]?(?:[\d.]{1,15}|(?=[\d.]{16})\d*\.\d+)([eE][-+]?\d+)?"
_WORDS = r"[A-Za-z][a-z]{,14}(_[a-z]{1,14})?"
_RELATIVE_FILE = r"([\w.-]+/)+[\w.-]+\.[a-z][a-z\d]{,4}"
_PLAIN = re.compile(rf".{{0,7}}|{_WORDS}|{_RELATIVE_FILE}|{_NUMBER}([,: ]+{_NUMBER})*")
_NO_PASSWORD = re.compile(
    r".{0,3}|true|false|none|(en|dis)abled?"
    rf"|(?!\d{{6,}}$){_NUMBER}(,{_NUMBER})*",  # as in LOW_PASS=0.25
    re.IGNORECASE,
)
_SHORTEST_RARE_TEXT = 8
_SHORTEST_RARE_NUMBER = 12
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
        if not self._masks:
            return output[skip:]
        pieces = []
        for match in self._matches(output):
            if match.end() > skip:
                pieces += [output[skip : match.start()], self._masks[match[0]]]
                skip = match.end()
        return b"".join([*pieces, output[skip:]])

    def mask_log(self, printed: IO[bytes], log: IO[bytes]) -> None:
        """Write what was printed to the log, without holding all of it in memory."""
        printed.seek(0)
        while lines := printed.readlines(2**20):
            log.write(self.mask_bytes(b"".join(lines)))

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
        if "***" not in command:
            return command
        for secret, mask in self._given.items():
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


def may_name_a_secret(name: str) -> bool:
    return bool(SECRET_NAME.search(name) or _PASSWORD_NAME.search(name))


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
    is_password = _PASSWORD_NAME.search(name) and not _NO_PASSWORD.fullmatch(parts[0])
    if is_password and not _is_path(parts[0]):
        yield parts[0]
    if is_private or SECRET_NAME.search(name):
        yield from (part for part in parts if not (_PLAIN.fullmatch(part) or _is_path(part)))
    for login in filter(_is_secret_login, (each[:-1] for each in _LOGIN.findall(value))):
        user, _, password = login.partition(":")
        yield from (login, unquote(login))
        if not _NO_PASSWORD.fullmatch(password):
            yield from (password, unquote(password))
        if not _PLAIN.fullmatch(user):
            yield user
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
    """The secret as programs print it: plain, in a URL, quoted, in an HTTP header and in XML."""
    raw, in_json = os.fsencode(secret), json.dumps(secret)[1:-1]
    in_url = [quote(raw, safe=""), quote_plus(raw), quote(raw)]
    in_shell = [secret.replace("'", escaped) for escaped in ("'\\''", "'\"'\"'")]
    quoted = [in_json, in_json.replace("/", "\\/"), repr(secret)[1:-1], *in_shell]
    in_text = html.escape(secret, quote=False)
    in_attribute = in_text.replace('"', "&quot;")
    in_xml = [in_text, in_attribute, in_attribute.replace("'", "&apos;")]
    return [secret, *in_url, *quoted, *_in_base64(raw), *in_xml]


def _in_base64(secret: bytes) -> Iterator[str]:
    """The secret encoded alone, and inside a longer text at each of the three offsets."""
    yield base64.b64encode(secret).decode()
    for rest in (secret, secret[1:], secret[2:]):
        groups = base64.b64encode(rest[: len(rest) // 3 * 3]).decode()
        if len(groups) >= _SHORTEST_RARE_TEXT:
            yield groups


def _pattern(secret: bytes) -> bytes:
    after_escape = rb"(?<=[\[\d]m)|(?<=\\[nrt])"  # a colour code, or an escaped line end
    if secret.isdigit() and len(secret) < _SHORTEST_RARE_NUMBER:
        return rb"(?:(?<![\w.])|%b)%b(?!\.?\w)" % (after_escape, secret)
    if secret.isalpha() and len(secret) < _SHORTEST_RARE_TEXT:
        return rb"(?:(?<!\w)|%b)%b(?!\w)" % (after_escape, secret)
    return re.escape(secret)
