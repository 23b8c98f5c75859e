"""One entry of a test's `data`: an input outside git, and where it can be downloaded."""

import re
from typing import Annotated, Self
from urllib.parse import parse_qsl, unquote, urlsplit

from pydantic import AfterValidator, model_validator

from benchwarden.definitions.yaml_file import Schema

URL_VARIABLE = re.compile(r"\$\{([A-Za-z_]\w*)\}")
_SECRET_PARAMETER = re.compile(
    r"(?i)token|secret|passw|credential|private|signature|^sig$|(^|_|api.?|access.?)key$|^auth$"
)
_SHORTEST_SECRET = 8
_COMPRESSED_FILE = re.compile(r"(?i)(.+)(?<!\.tar)\.(gz|bz2|xz)")


def _public_url(url: str) -> str:
    """No message repeats the URL, since it may hold a token."""
    try:
        parts = urlsplit(URL_VARIABLE.sub("$", url))
    except ValueError:
        parts = None
    if not (parts and parts.scheme in ("http", "https") and parts.hostname):
        raise ValueError(
            "must start with https:// or http:// and a host. "
            "For a file on this machine, give its path under `data` in benchwarden.yml."
        )
    secrets = [value for name, value in parse_qsl(parts.query) if _SECRET_PARAMETER.search(name)]
    login = parts.password or parts.username or "$"
    if login != "$" or any(len(each) >= _SHORTEST_SECRET for each in secrets):
        raise ValueError(
            "holds a password or a token, and results publish test.yml. "
            "Write ${NAME} in its place, and set that variable on the machine."
        )
    return url.strip()


def _checksum(given: str) -> str:
    digits = given.strip().lower().removeprefix("sha256:")
    if not re.fullmatch(r"[0-9a-f]{64}", digits):
        raise ValueError("must be the 64 characters that `sha256sum FILE` prints.")
    return digits


class DataSet(Schema):
    version: str = ""
    url: Annotated[str, AfterValidator(_public_url)] | None = None
    sha256: Annotated[str, AfterValidator(_checksum)] | None = None
    unpack: bool = False

    @model_validator(mode="before")
    @classmethod
    def _is_no_bare_url(cls, given: object) -> object:
        if isinstance(given, str) and "://" in given:
            raise ValueError("is a bare URL. Write `{url: URL, sha256: CHECKSUM}`.")
        return given

    @model_validator(mode="after")
    def _has_url(self) -> Self:
        if not self.url and (self.sha256 or self.unpack):
            raise ValueError("has `sha256` or `unpack`, which apply to a download. Add its `url`.")
        return self

    @property
    def file_name(self) -> str:
        """The name that the URL gives, since programs tell a format by its ending."""
        name = unquote(urlsplit(self.url or "").path).rpartition("/")[2]
        return re.sub(r"[^\w.+-]", "_", name, flags=re.ASCII)[-100:].lstrip(".") or "data"

    @property
    def decompressed_name(self) -> str | None:
        """The name of the one file that unpacking gives, or None for an archive."""
        match = _COMPRESSED_FILE.fullmatch(self.file_name)
        return match[1] if match else None

    @property
    def local_name(self) -> str:
        """The name of the file or the folder that the test is given."""
        return (self.decompressed_name or "unpacked") if self.unpack else self.file_name

    @property
    def content(self) -> str:
        """What tells it from other data. For a download, a mirror's URL gives the same."""
        if not self.url:
            return self.version
        return f"{self.sha256} {self.local_name}{' unpacked' * self.unpack}"
