"""Fetches one data set into a folder, checks it and unpacks it.

It uses requests directly. pooch's downloader would send the logins in ~/.netrc to a stranger's
URL and decode a .gz that is labelled as encoded, and its unpacking has no guard on Python 3.11.
"""

import hashlib
import shutil
import sys
from collections.abc import Callable, Generator, Mapping
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from benchwarden.definitions.data_set import URL_VARIABLE, DataSet
from benchwarden.errors import writing
from benchwarden.execution.archives import Unpacker, UnpackingFailed

_SILENT_SECONDS = 60
_CERTIFICATES = ("requests_ca_bundle", "curl_ca_bundle", "ssl_cert_file", "ssl_cert_dir")
_PIECE = 2**20
_SHARE_OF_FREE_SPACE = 0.9
_MOST_GROWTH, _ALWAYS_UNPACKED = 200, 10**9
"""An archive may unpack to so many times its size, or to so many bytes if that is more."""

_Pieces = Generator[tuple[bytes, int], None, None]
"""A file's bytes in order, each with the file's size, or 0 if that is not known."""


class DownloadFailed(Exception):
    """The message holds nothing of the URL that was asked for, which may have a token."""


@dataclass(frozen=True)
class Downloader:
    env: Mapping[str, str]
    """The machine's variables, for proxies and for the tokens in a URL."""
    trusted: bool
    report: Callable[[int, int], None]
    """It is told the bytes so far, and their total."""

    def fetch(self, data: DataSet, folder: Path, copy: Path | None = None) -> None:
        """`copy` is a file on this machine, which takes the place of the URL."""
        if not (data.sha256 or self.trusted):
            raise DownloadFailed("it has no `sha256`. Add the value that `sha256sum FILE` prints")
        # The ending stays, and the name differs from that of what is unpacked.
        file = folder / (f"packed-{data.file_name}" if data.unpack else data.file_name)
        folder.mkdir()
        with closing(_read(copy) if copy else self._get(self._filled(data.url or ""))) as pieces:
            found = self._save(pieces, file)
        self._check(data, found, str(copy or "what the server sent"))
        if data.unpack:
            usual = max(_ALWAYS_UNPACKED, _MOST_GROWTH * file.stat().st_size)
            unpacker = Unpacker(most_bytes=min(usual, _room(folder)))
            unpack = unpacker.decompress if data.decompressed_name else unpacker.unpack
            try:
                with writing(folder):
                    unpack(file, folder / data.local_name)
            except UnpackingFailed as error:
                raise DownloadFailed(f"it cannot be unpacked, since {error}") from None
            file.unlink()

    def _check(self, data: DataSet, found: str, what: str) -> None:
        if not data.sha256:
            raise DownloadFailed(f"it has no `sha256`. If you trust {what}, add `sha256: {found}`")
        if found != data.sha256:
            # A stranger must not learn the checksum of what only this machine can reach.
            which = f"the sha256 {found}, not" if self.trusted else "another sha256 than"
            raise DownloadFailed(
                f"{what} has {which} the one in test.yml. Check whether the file was replaced"
            )

    def _filled(self, url: str) -> str:
        for name in URL_VARIABLE.findall(url):
            if not self.trusted:
                raise DownloadFailed(
                    f"its URL needs the variable {name}, which an untrusted run does not get. "
                    "Give the data's path in the default branch's benchwarden.yml"
                )
            if not self.env.get(name):
                raise DownloadFailed(f"its URL needs the variable {name}. Set it on this machine")
        return URL_VARIABLE.sub(lambda match: quote(self.env[match[1]].strip(), safe="%"), url)

    def _save(self, pieces: _Pieces, file: Path) -> str:
        """Returns the checksum."""
        checksum, size, room = hashlib.sha256(), 0, _room(file.parent)
        with writing(file), file.open("wb") as saved:
            for piece, total in pieces:
                size += len(piece)
                if max(size, total) > room:
                    raise DownloadFailed(
                        f"it needs more than the {room // 10**6:,} MB that the state folder has "
                        "room for. Free some space, as with `benchwarden prune`"
                    )
                saved.write(piece)
                checksum.update(piece)
                self.report(size, total)
        return checksum.hexdigest()

    def _get(self, url: str) -> _Pieces:
        """requests speaks only HTTP, so no redirection reaches a local file."""
        import requests
        import urllib3

        env, size = {name.lower(): value for name, value in self.env.items()}, 0
        certificates = next(filter(None, map(env.get, _CERTIFICATES)), None)
        if certificates and url.startswith("https:") and not Path(certificates).exists():
            raise DownloadFailed(f"this machine's certificates are not at {certificates}")
        try:
            is_direct = requests.utils.should_bypass_proxies(url, env.get("no_proxy"))
            schemes = () if is_direct else ("http", "https", "all")
            with requests.Session() as session:
                # Otherwise the logins in ~/.netrc go to the URL's host, and to any that it names.
                session.trust_env = self.trusted
                reply = session.get(
                    url,
                    headers={"Accept-Encoding": "identity"},
                    proxies={s: env[f"{s}_proxy"] for s in schemes if env.get(f"{s}_proxy")},
                    verify=certificates or True,
                    timeout=_SILENT_SECONDS,
                    stream=True,
                )
                with reply:
                    if not reply.ok:
                        code = reply.status_code
                        raise DownloadFailed(f"the server answered {code}. Check its `url`")
                    length = reply.headers.get("Content-Length", "")
                    # Some servers label a .gz as encoded, and its checksum is that of the .gz.
                    for piece in reply.raw.stream(_PIECE, decode_content=False):
                        size += len(piece)
                        yield piece, int(length) if length.isdecimal() else 0
        except requests.exceptions.SSLError:
            raise DownloadFailed(
                "no trusted connection to the server could be made. If your site has its own "
                "certificates, set REQUESTS_CA_BUNDLE to their file, as in the platform's `setup`"
            ) from None
        except (requests.RequestException, urllib3.exceptions.HTTPError, ValueError) as error:
            what = f"the download broke off after {size:,} bytes" if size else "the download failed"
            raise DownloadFailed(
                f"{what} ({type(error).__name__}). Check its `url` and the network, and run again"
            ) from None


def _read(file: Path) -> _Pieces:
    total = file.stat().st_size
    with file.open("rb") as content:
        while piece := content.read(_PIECE):
            yield piece, total


def _room(folder: Path) -> int:
    usage = shutil.disk_usage(folder)
    # Some network file systems report no size at all.
    return int(_SHARE_OF_FREE_SPACE * usage.free) if usage.total else sys.maxsize
