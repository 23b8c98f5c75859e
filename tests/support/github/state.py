"""What the fake GitHub remembers."""

from dataclasses import dataclass, field
from itertools import count

ACTIONS = "github-actions"
REPOSITORY = "acme/lab"


class Rejection(Exception):
    def __init__(self, status, message, headers=None):
        self.status, self.message, self.headers = status, message, headers or {}


@dataclass
class Token:
    """An App's token, or with `user` a person's."""

    permissions: dict
    app: str | None = ACTIONS
    user: str | None = None
    expired: bool = False

    @property
    def author(self):
        return {"login": self.user or f"{self.app}[bot]", "type": "User" if self.user else "Bot"}


@dataclass
class Pull:
    head: str
    files: list = field(default_factory=list)
    comments: list = field(default_factory=list)


@dataclass
class Repository:
    files: dict = field(default_factory=dict)
    """Of the default branch: text by path."""
    commits: set = field(default_factory=set)
    pulls: dict = field(default_factory=dict)
    check_runs: list = field(default_factory=list)
    artifacts: dict = field(default_factory=dict)
    """The files of each artifact, by workflow run and name."""
    ids: count = field(default_factory=lambda: count(1000))

    def push(self, commit, pull=7):
        self.commits.add(commit)
        self.pulls.setdefault(pull, Pull(commit)).head = commit

    def add_comment(self, pull, author, body):
        comment = {"id": next(self.ids), "user": author, "body": body}
        self.pulls[pull].comments.append(comment)
        return comment

    def checks(self, commit):
        """As the pull request's page shows them: the newest of each name."""
        return {run["name"]: run for run in self.check_runs if run["head_sha"] == commit}

    def conclusions(self, commit):
        return {name: run["conclusion"] for name, run in self.checks(commit).items()}
