"""The parts of GitHub's JSON that the App reads, in webhooks and in API responses."""

from datetime import datetime

from pydantic import AliasPath, BaseModel, Field

from benchwarden.github.payloads import Label, Login


class RepositoryInfo(BaseModel):
    id: int
    full_name: str
    private: bool
    default_branch: str = ""
    archived: bool = False
    pushed_at: datetime | None = None
    open_issues_count: int = 0
    """Pull requests count too."""

    @property
    def owner(self) -> str:
        return self.full_name.partition("/")[0]


class Installation(BaseModel):
    id: int
    owner: str = Field(default="", validation_alias=AliasPath("account", "login"))
    target_type: str = "Organization"
    permissions: dict[str, str] = {}
    suspended_at: datetime | None = None


class AppInfo(BaseModel):
    slug: str
    owner: str = Field(default="", validation_alias=AliasPath("owner", "login"))
    html_url: str
    permissions: dict[str, str]
    events: list[str]


class PullInfo(BaseModel):
    number: int
    title: str = ""
    state: str
    user: Login
    labels: list[Label] = Field(fail_fast=True)
    updated_at: datetime
    head: str = Field(validation_alias=AliasPath("head", "sha"))
    head_repository: int | None = Field(None, validation_alias=AliasPath("head", "repo", "id"))
    """None if it was a fork that has been deleted."""
    base: str = Field(validation_alias=AliasPath("base", "ref"))
    merged_at: datetime | None = None
    merge_commit_sha: str | None = None
    """Before the merge, this is GitHub's test merge commit."""


class CommitInfo(BaseModel):
    sha: str
    parents: list[object]
    parent: str | None = Field(None, validation_alias=AliasPath("parents", 0, "sha"))
    message: str = Field(validation_alias=AliasPath("commit", "message"))
    email: str = Field("", validation_alias=AliasPath("commit", "author", "email"))
    login: str = Field("", validation_alias=AliasPath("author", "login"))
    """The author's login, if GitHub knows the mail address."""
    author: str = Field("", validation_alias=AliasPath("commit", "author", "name"))
    committer: str = Field("", validation_alias=AliasPath("commit", "committer", "name"))
    at: datetime | None = Field(None, validation_alias=AliasPath("commit", "committer", "date"))


class Comment(BaseModel):
    id: int
    user: Login
    body: str = ""
    created_at: datetime


class Issue(BaseModel):
    number: int
    title: str
    body: str | None = None


class WorkflowRun(BaseModel):
    id: int
    display_title: str = ""
    actor: Login = ""
    status: str | None
    conclusion: str | None
    html_url: str


class Artifact(BaseModel):
    id: int
    name: str
    size_in_bytes: int
    expired: bool


class TreeEntry(BaseModel):
    path: str
    mode: str
    type: str
    sha: str


class Tree(BaseModel):
    tree: list[TreeEntry]
    truncated: bool
