"""A model's files from the archive in its hub's bucket."""

import shutil
import stat
import time
import zipfile
import zlib
from pathlib import Path, PurePosixPath

from benchwarden.errors import PlatformError
from benchwarden.models.checks import quoted
from benchwarden.models.log import say
from benchwarden.models.package.files import MB
from benchwarden.models.request import LoadedRequest
from benchwarden.words import duration

_READ_TIMEOUT = 60
"""A download counts as broken after this many seconds without data."""
_MAX_ENTRIES = 1_000_000


class _UnsafeArchive(Exception):
    pass


def download_archive(request: LoadedRequest, scratch: Path) -> Path:
    """Return the model's folder."""
    import httpx  # an optional dependency

    # The bucket is a name on S3, or the address that holds the archives.
    bucket = request.hub.sources.bucket.rstrip("/")
    base = bucket if "://" in bucket else f"https://{bucket}.s3.amazonaws.com"
    address, archive, folder = (
        f"{base}/{request.id}.zip",
        scratch / "model.zip",
        scratch / "archive",
    )
    say(f"Downloading {address}")
    try:
        _save(address, archive, request.setup_limit)
        _unpack(archive, folder)
    except (httpx.HTTPError, httpx.InvalidURL, TimeoutError) as error:
        problem, fix = str(error) or type(error).__name__, "Check the id, bucket and network."
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        problem, fix = f"the archive is damaged ({error})", "Try again, or upload it again."
    except _UnsafeArchive as error:
        problem, fix = f"the archive is refused, since {error}", "Pack the model's folder again."
    else:
        archive.unlink()
        inside = [each for each in folder.iterdir() if not each.name.startswith(("__MACOSX", "."))]
        return inside[0] if len(inside) == 1 and inside[0].is_dir() else folder
    raise PlatformError(
        f"{address} could not be downloaded, so nothing was tested: {problem.rstrip('.')}. {fix}"
    )


def _save(address: str, path: Path, limit: float) -> None:
    import httpx

    deadline = time.monotonic() + limit
    with httpx.stream(
        "GET", address, follow_redirects=True, timeout=min(limit, _READ_TIMEOUT)
    ) as reply:
        if not reply.is_success:
            raise httpx.HTTPError(f"the server answered {reply.status_code} {reply.reason_phrase}")
        with path.open("wb") as file:
            for piece in reply.iter_bytes():
                if time.monotonic() > deadline:
                    raise TimeoutError(f"it took over {duration(limit)}, the --setup_timeout")
                file.write(piece)


def _unpack(archive: Path, folder: Path) -> None:
    folder.mkdir()
    with zipfile.ZipFile(archive) as packed:
        members = packed.infolist()
        _refuse_unsafe(members, shutil.disk_usage(folder).free)
        links = [member for member in members if stat.S_ISLNK(_mode(member))]
        for member in members:
            if member not in links:
                path = Path(packed.extract(member, folder))
                path.chmod(0o755 if member.is_dir() or _mode(member) & stat.S_IXUSR else 0o644)
        # Links are made last, so that no file is written through one.
        for member in links:
            _link(folder, member.filename, packed.read(member).decode(errors="replace"))
    for member in links:
        _require_inside(folder / member.filename, folder)


def _refuse_unsafe(members: list[zipfile.ZipInfo], free: int) -> None:
    if len(members) > _MAX_ENTRIES:
        raise _UnsafeArchive(f"it has over {_MAX_ENTRIES:,} entries")
    # zipfile never writes more than an entry declares.
    if (size := sum(member.file_size for member in members)) > 0.9 * free:
        raise _UnsafeArchive(f"its {size / MB:,.0f} MB would fill the disk")
    for member in members:
        path = PurePosixPath(member.filename.replace("\\", "/"))
        if path.is_absolute() or ".." in path.parts:
            raise _UnsafeArchive(f"{quoted(member.filename)} lies outside its folder")


def _link(folder: Path, name: str, target: str) -> None:
    path = folder / name
    _require_inside(path, folder)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(target.replace("\0", "") or ".")


def _require_inside(path: Path, folder: Path) -> None:
    if not path.resolve().is_relative_to(folder.resolve()):
        raise _UnsafeArchive(
            f"the link {quoted(path.relative_to(folder))} leads outside its folder"
        )


def _mode(member: zipfile.ZipInfo) -> int:
    return member.external_attr >> 16
