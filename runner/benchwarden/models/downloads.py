"""Downloading a model's files, from the archive in its hub's bucket or from its git repository."""

import re
import shutil
import stat
import time
import zipfile
import zlib
from pathlib import Path, PurePosixPath

from benchwarden.errors import PlatformError
from benchwarden.execution.git import git_environment
from benchwarden.models.checks import quoted
from benchwarden.models.log import say
from benchwarden.models.package import files
from benchwarden.models.package.metadata import metadata_if_readable
from benchwarden.models.process import call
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
    address = f"{base}/{request.id}.zip"
    archive, folder = scratch / "model.zip", scratch / "archive"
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
            _require_inside(path := folder / member.filename, folder)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.symlink_to(packed.read(member).decode(errors="replace").replace("\0", "") or ".")
    for member in links:
        _require_inside(folder / member.filename, folder)


def _refuse_unsafe(members: list[zipfile.ZipInfo], free: int) -> None:
    if len(members) > _MAX_ENTRIES:
        raise _UnsafeArchive(f"it has over {_MAX_ENTRIES:,} entries")
    # zipfile never writes more than an entry declares.
    if (size := sum(member.file_size for member in members)) > 0.9 * free:
        raise _UnsafeArchive(f"its {size / files.MB:,.0f} MB would fill the disk")
    for member in members:
        path = PurePosixPath(member.filename.replace("\\", "/"))
        if path.is_absolute() or ".." in path.parts:
            raise _UnsafeArchive(f"{quoted(member.filename)} lies outside its folder")


def _require_inside(path: Path, folder: Path) -> None:
    if not path.resolve().is_relative_to(folder.resolve()):
        raise _UnsafeArchive(
            f"the link {quoted(path.relative_to(folder))} leads outside its folder"
        )


def _mode(member: zipfile.ZipInfo) -> int:
    return member.external_attr >> 16


def download_repository(request: LoadedRequest, scratch: Path) -> Path:
    """Return the model's folder. Weights that are kept outside git come from the bucket."""
    folder, names = scratch / "clone", request.hub.files
    _clone(request, folder)
    metadata = metadata_if_readable(folder, request.hub)
    if request.needs_weights and files.lacks_weights(
        folder, files.files_in(folder), metadata, names
    ):
        kept, weights = download_archive(request, scratch) / names.weights, folder / names.weights
        if kept.is_dir():
            shutil.copytree(kept, weights, dirs_exist_ok=True, copy_function=_copy_if_absent)
    return folder


def _copy_if_absent(file: str, copy: str) -> None:
    if not Path(copy).exists():
        shutil.copy(file, copy)


def _address(request: LoadedRequest) -> str:
    """The owner is a name on GitHub, or the address or folder that holds the repositories."""
    owner = request.hub.sources.owner.rstrip("/")
    if re.fullmatch(r"[A-Za-z0-9][\w-]*", owner):
        return f"https://github.com/{owner}/{request.id}"
    return f"{owner if ':' in owner else Path(owner).expanduser().resolve()}/{request.id}"


def _clone(request: LoadedRequest, folder: Path) -> None:
    address = _address(request)
    if not shutil.which("git"):
        raise PlatformError(f"git is needed to download {address}. Install it, or use --from_dir.")
    say(f"Downloading {address}")
    folder.mkdir()
    _git(request, folder, "init", "--quiet")
    _git(request, folder, "remote", "add", "--", "origin", address)
    _git(request, folder, "fetch", "--quiet", "--depth=1", "--", "origin", _revision(request))
    # The user's own setting could give run.sh line ends that bash refuses.
    _git(request, folder, "-c", "core.autocrlf=false", "checkout", "--quiet", "FETCH_HEAD")
    files.remove_outside_links(folder)
    _pull_large_files(request, folder)


def _revision(request: LoadedRequest) -> str:
    """An image's tags other than releases, such as `dev` or a date, are not in git."""
    version = request.version or "HEAD"
    is_release = re.fullmatch(r"v\d+\.\d+\.\d+", version)
    return version if is_release or not (request.from_image or version == "latest") else "HEAD"


def _pull_large_files(request: LoadedRequest, folder: Path) -> None:
    """Inspecting needs no weights, but it does need examples that are kept in Git LFS."""
    required = request.hub.required_files(request.hub.layout_of(folder))
    wanted = (
        files.files_in(folder) if request.needs_weights else [folder / name for name in required]
    )
    if not any(map(files.is_pointer, wanted)):
        return
    if not shutil.which("git-lfs"):
        raise PlatformError(
            f"{request.id} keeps files in Git LFS. Install git-lfs, or use --from_s3."
        )
    say("Downloading its files from Git LFS")
    _git(request, folder, "lfs", "install", "--local", "--skip-repo")
    only = [] if request.needs_weights else ["--include", ",".join(required)]
    _git(request, folder, "lfs", "pull", *only)


def _git(request: LoadedRequest, folder: Path, *arguments: str) -> None:
    """Unlike `run_git`, this keeps to --setup_timeout and shows its output with -v."""
    env = git_environment(GIT_TERMINAL_PROMPT="0", GIT_LFS_SKIP_SMUDGE="1")
    ran = call(request, ["git", *arguments], request.setup_limit, folder, env)
    if ran.problem:
        text = re.search(r"(?m)^(?:fatal|error|batch response): (.*)", ran.log)
        raise PlatformError(
            f"{_address(request)} could not be downloaded, so nothing was tested: "
            f"{text[1].rstrip('.') if text else ran.problem}. "
            "Check the id, the owner, the version and the network."
        )
