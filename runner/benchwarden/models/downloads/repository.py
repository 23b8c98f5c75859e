"""A model's files from its git repository."""

import re
import shutil
from pathlib import Path

from benchwarden.errors import PlatformError
from benchwarden.execution.git import git_environment
from benchwarden.models.downloads.archive import download_archive
from benchwarden.models.log import say
from benchwarden.models.package import files
from benchwarden.models.package.metadata import metadata_if_readable
from benchwarden.models.process import call
from benchwarden.models.request import LoadedRequest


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
