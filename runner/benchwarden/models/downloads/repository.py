"""A model's files from its git repository."""

import re
import shutil
from pathlib import Path

from benchwarden.errors import PlatformError
from benchwarden.execution.git import git_environment
from benchwarden.models.package.files import files_in, is_pointer, remove_outside_links
from benchwarden.models.process import call
from benchwarden.models.request import LoadedRequest


def repository_of(request: LoadedRequest) -> str:
    """The owner is a name on GitHub, or the address or folder that holds the repositories."""
    owner = request.hub.sources.owner.rstrip("/")
    if re.fullmatch(r"[A-Za-z0-9][\w-]*", owner):
        return f"https://github.com/{owner}/{request.id}"
    return f"{owner if ':' in owner else Path(owner).expanduser().resolve()}/{request.id}"


def clone(request: LoadedRequest, folder: Path) -> None:
    address = repository_of(request)
    if not shutil.which("git"):
        raise PlatformError(f"git is needed to download {address}. Install it, or use --from_dir.")
    request.tell(f"Downloading {address}")
    folder.mkdir()
    _git(request, folder, "init", "--quiet")
    _git(request, folder, "remote", "add", "--", "origin", address)
    _git(request, folder, "fetch", "--quiet", "--depth=1", "--", "origin", _revision(request))
    # The user's own setting could give run.sh line ends that bash does not take.
    _git(request, folder, "-c", "core.autocrlf=false", "checkout", "--quiet", "FETCH_HEAD")
    remove_outside_links(folder)
    _pull_large_files(request, folder)


def _revision(request: LoadedRequest) -> str:
    """An image's tags other than releases, such as `dev` or a date, are not in git."""
    version = request.version or "HEAD"
    is_release = re.fullmatch(r"v\d+\.\d+\.\d+", version)
    return version if is_release or not (request.from_image or version == "latest") else "HEAD"


def _pull_large_files(request: LoadedRequest, folder: Path) -> None:
    """Inspecting needs no weights, but it does need examples that are kept in Git LFS."""
    required = request.hub.required_files(request.hub.layout_of(folder))
    wanted = files_in(folder) if request.needs_weights else [folder / name for name in required]
    if not any(map(is_pointer, wanted)):
        return
    if not shutil.which("git-lfs"):
        raise PlatformError(
            f"{request.id} keeps files in Git LFS. Install git-lfs, or use --from_s3."
        )
    request.tell("Downloading its files from Git LFS")
    _git(request, folder, "lfs", "install", "--local", "--skip-repo")
    only = [] if request.needs_weights else ["--include", ",".join(required)]
    _git(request, folder, "lfs", "pull", *only)


def _git(request: LoadedRequest, folder: Path, *arguments: str) -> None:
    env = git_environment(GIT_TERMINAL_PROMPT="0", GIT_LFS_SKIP_SMUDGE="1")
    ran = call(request, ["git", *arguments], request.setup_limit, folder, env)
    if ran.problem:
        text = re.search(r"(?m)^(?:fatal|error|batch response): (.*)", ran.log)
        raise PlatformError(
            f"{repository_of(request)} could not be downloaded, so nothing was tested: "
            f"{text[1].rstrip('.') if text else ran.problem}. "
            "Check the id, the owner, the version and the network."
        )
