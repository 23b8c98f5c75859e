"""The site's address and the project's name, for citations."""

import re
from pathlib import Path
from urllib.parse import quote, urlsplit

from benchwarden.errors import UserError
from benchwarden.execution.git import git_text

_ON_GITHUB = re.compile(
    r"(?:^|[@/])github\.com[:/](?P<owner>[\w-]+)/(?P<name>[\w.-]+?)(?:\.git)?/?$"
)


def checked_url(given: str) -> str:
    """The site's address, with a slash at its end."""
    if not re.fullmatch(r"https?://[^\s/?#@]+(/[^\s?#]*)?", given):
        raise UserError(
            "--url must be the site's public address, without a password, "
            "such as https://example.org/benchmarks/."
        )
    return given.removesuffix("/index.html").rstrip("/") + "/"


def pages_url(site: Path) -> str | None:
    """The address on GitHub Pages, if the site is in a checkout of the branch gh-pages."""
    if git_text(site, "branch", "--show-current") != "gh-pages" or not (found := _github(site)):
        return None
    host = f"{found['owner']}.github.io".lower()
    name = "" if found["name"].lower() == host else f"{found['name']}/"
    return f"https://{host}/{name}{quote(git_text(site, 'rev-parse', '--show-prefix'))}"


def project_name(clone: Path) -> str:
    """The repository's name. No more is taken of its address, which may hold a password."""
    if found := _github(clone):
        return f"{found['owner']}/{found['name']}"
    path = urlsplit(_origin(clone)).path or git_text(clone, "rev-parse", "--show-toplevel")
    return re.split(r"[/\\:]", path.rstrip("/").removesuffix(".git").rstrip("/"))[-1]


def _github(clone: Path) -> re.Match[str] | None:
    return _ON_GITHUB.search(_origin(clone))


def _origin(clone: Path) -> str:
    return git_text(clone, "config", "--get", "remote.origin.url")
