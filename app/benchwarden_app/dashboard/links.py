"""URLs on the dashboard and on GitHub."""

from dataclasses import dataclass
from urllib.parse import quote, urlencode, urlsplit

from fastapi import Request

from benchwarden_app.config import Config
from benchwarden_app.store.repositories import Repository


def root_of(config: Config) -> str:
    """The path below which a proxy serves the App. It is usually empty."""
    return urlsplit(config.url or "").path


def address_of(config: Config, request: Request) -> str:
    """The App's public URL, without a trailing slash."""
    return config.url or str(request.base_url).rstrip("/")


@dataclass(frozen=True)
class Links:
    """The URLs of one repository's pages."""

    config: Config
    repository: Repository

    def to(self, path: str = "", **query: object) -> str:
        """Empty values are left out of the query, and so is the default branch."""
        if query.get("branch") == self.repository.default_branch:
            del query["branch"]
        given = urlencode({name: value for name, value in query.items() if value})
        place = quote(f"/r/{self.repository.name}/{path}".rstrip("/"))
        return root_of(self.config) + (f"{place}?{given}" if given else place)

    def test(self, name: str, **query: object) -> str:
        return self.to(f"tests/{name}", **query)

    def commit(self, sha: str) -> str:
        return self.to(f"commits/{sha}")

    def result(self, number: int) -> str:
        return f"{root_of(self.config)}/results/{number}/"

    def on_github(self, *parts: object) -> str:
        return "/".join([self.config.github_url, self.repository.name, *map(str, parts)])
