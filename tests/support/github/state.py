"""What the fake GitHub remembers."""

import hashlib
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import count

ACTIONS = "github-actions"
REPOSITORY = "acme/lab"


def stamp(moment):
    return f"{moment:%Y-%m-%dT%H:%M:%SZ}"


def digest(*parts):
    return hashlib.sha1(repr(parts).encode()).hexdigest()


class Rejection(Exception):
    def __init__(self, status, message, headers=None, fair=False):
        """A `fair` rejection is one that the client could not have foreseen."""
        self.fair = fair
        self.status, self.message, self.headers = status, message, headers or {}


@dataclass
class Token:
    """An App's token, or with `user` a person's."""

    permissions: dict
    app: str | None = ACTIONS
    user: str | None = None
    expired: bool = False
    app_id: int = 15368
    installation: int | None = None
    expires_at: datetime | None = None

    @property
    def author(self):
        return {"login": self.user or f"{self.app}[bot]", "type": "User" if self.user else "Bot"}


@dataclass
class Pull:
    head: str
    number: int = 7
    author: str = "ada"
    fork: bool = False
    base: str = "main"
    state: str = "open"
    updated_at: str = "2026-01-01T00:00:00Z"
    labels: list = field(default_factory=list)
    events: list = field(default_factory=list)
    comments: list = field(default_factory=list)
    merged_as: str | None = None
    title: str = "A change"
    conflicts: bool = False
    branch: str = ""

    def __post_init__(self):
        self.branch = self.branch or f"change-{self.number}"


@dataclass
class Repository:
    name: str = REPOSITORY
    id: int = 1
    installation: int | None = None
    private: bool = True
    default_branch: str = "main"
    files: dict = field(default_factory=dict)
    """The default branch's files, as text by path."""
    commits: set = field(default_factory=set)
    trees: dict = field(default_factory=dict)
    """The files of each commit, and of each folder that has been listed."""
    parents: dict = field(default_factory=dict)
    second_parents: dict = field(default_factory=dict)
    messages: dict = field(default_factory=dict)
    commit_comments: dict = field(default_factory=dict)
    issues: dict = field(default_factory=dict)
    pushed_at: str = "2020-01-01T00:00:00Z"
    branches: dict = field(default_factory=dict)
    permissions: dict = field(default_factory=dict)
    """By login. Everyone else may read."""
    labels: list = field(default_factory=list)
    pulls: dict = field(default_factory=dict)
    check_runs: list = field(default_factory=list)
    statuses: dict = field(default_factory=dict)
    """By commit, the oldest first."""
    workflow_runs: list = field(default_factory=list)
    artifacts: dict = field(default_factory=dict)
    """By workflow run and name: its files in base 64, or the bytes of its archive."""
    retention: dict = field(default_factory=dict)
    """The days for which an artifact is kept, by its name."""
    ids: count = field(default_factory=lambda: count(1000))
    now: object = lambda: datetime.now(UTC)
    webhooks: list = field(default_factory=list)
    """The event and payload of each that has not been delivered."""

    def push(self, commit, pull=7):
        self.commits.add(commit)
        self.pulls.setdefault(pull, Pull(commit, pull)).head = commit

    def commit(self, parent=None, changes=None, sha=None):
        """`changes` are texts by path; None deletes a file."""
        sha = sha or digest(self.name, next(self.ids))
        files = self.trees.get(parent, {}) | (changes or {})
        self.trees[sha] = {path: text for path, text in files.items() if text is not None}
        self.parents[sha] = parent
        self.commits.add(sha)
        return sha

    def history(self, commit):
        """The commit and its ancestors, the newest first."""
        while commit:
            yield commit
            commit = self.parents.get(commit)

    def tell(self, event, sender="ada", **payload):
        """Queue a webhook, if the App is installed."""
        if event in ("push", "merge_group"):
            self.pushed_at = stamp(self.now())
        if self.installation:
            about = {"repository": self.shown(), "installation": {"id": self.installation}}
            self.webhooks.append((event, about | {"sender": {"login": sender}} | payload))

    def shown(self):
        known = {"id": self.id, "full_name": self.name, "private": self.private}
        is_open = [each.state == "open" for each in self.pulls.values()]
        activity = {"pushed_at": self.pushed_at, "open_issues_count": sum(is_open)}
        return known | activity | {"default_branch": self.default_branch}

    def shown_pull(self, pull):
        return {
            "number": pull.number,
            "title": pull.title,
            "state": pull.state,
            "user": {"login": pull.author},
            "labels": [{"name": name} for name in pull.labels],
            "updated_at": pull.updated_at,
            "head": {"sha": pull.head, "ref": pull.branch, "repo": self.source_of(pull)},
            "base": {"ref": pull.base},
            "merged_at": pull.merged_as and pull.updated_at,
            "merge_commit_sha": pull.merged_as,
        }

    def source_of(self, pull):
        """The repository that has the pull request's branch, or this one if there is no `pull`."""
        if pull and pull.fork:
            return {"id": -self.id, "full_name": f"{pull.author}/lab"}
        return {"id": self.id, "full_name": self.name}

    def change_pull(self, pull, action, login, **more):
        pull.updated_at = stamp(self.now())
        self.tell("pull_request", login, action=action, pull_request=self.shown_pull(pull), **more)

    def add_event(self, pull, event, login, **more):
        new = {"id": next(self.ids), "event": event, "actor": {"login": login}}
        pull.events.append(new | {"created_at": stamp(self.now())} | more)

    def set_label(self, pull, name, login, present):
        action = "labeled" if present else "unlabeled"
        pull.labels = [each for each in pull.labels if each != name] + [name] * present
        self.add_event(pull, action, login, label={"name": name})
        self.change_pull(pull, action, login, label={"name": name})

    def add_comment(self, pull, author, body):
        now = self.pulls[pull].updated_at = stamp(self.now())
        comment = {"id": next(self.ids), "user": author, "body": body, "created_at": now}
        self.pulls[pull].comments.append(comment)
        issue = {"number": pull, "pull_request": {"url": "here"}}
        self.tell("issue_comment", action="created", issue=issue, comment=dict(comment))
        return comment

    def checks(self, commit):
        """The newest check of each name, as the pull request's page shows them."""
        return {run["name"]: run for run in self.check_runs if run["head_sha"] == commit}

    def newest_statuses(self, commit):
        return {status["context"]: status for status in self.statuses.get(commit, [])}

    def conclusions(self, commit):
        """Each check's conclusion and each status's state."""
        of_checks = {name: run["conclusion"] for name, run in self.checks(commit).items()}
        return of_checks | {name: s["state"] for name, s in self.newest_statuses(commit).items()}

    def required(self, commit, name):
        """What the merge box says of a required check: expected, pending, failure or success.

        A workflow's check joins the suite of the commit's oldest workflow run, and the box shows
        only the newest suite. If a check and a status have the name, both must pass.
        """
        suites = sum(run.head_sha == commit for run in self.workflow_runs)
        check, status = self.checks(commit).get(name), self.newest_statuses(commit).get(name)
        states = [status["state"]] if status else []
        if check and (suites < 2 or check["app"]["slug"] != ACTIONS):
            green = dict.fromkeys(("success", "neutral", "skipped"), "success")
            states.append((green | {None: "pending"}).get(check["conclusion"], "failure"))
        return min(states, key=lambda state: state == "success", default="expected")
