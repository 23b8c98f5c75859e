"""Tables that only the dashboard uses."""

from datetime import datetime

from sqlalchemy import ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column

from benchwarden_app.store.base import BaseTable, Id
from benchwarden_app.store.repositories import Repository
from benchwarden_app.store.runs import StoredResult, StoredRun

Index(None, StoredRun.repository_id, StoredRun.id)  # for the latest runs


class StoredCommit(BaseTable):
    """A commit in the first-parent history of a branch."""

    __tablename__ = "commits"

    repository_id: Mapped[int] = mapped_column(ForeignKey(Repository.id), primary_key=True)
    sha: Mapped[str] = mapped_column(primary_key=True)
    parent: Mapped[str | None]
    message: Mapped[str]
    author: Mapped[str]
    committer: Mapped[str]
    committed_at: Mapped[datetime]
    pull_request: Mapped[int | None]
    """The pull request that was merged as this commit."""


class CommitComment(BaseTable):
    """A person's comment on a commit."""

    __tablename__ = "remarks"
    __table_args__ = (Index(None, "repository_id", "sha"),)

    id: Mapped[Id]
    repository_id: Mapped[int] = mapped_column(ForeignKey(Repository.id))
    sha: Mapped[str]
    login: Mapped[str]
    text: Mapped[str]
    written_at: Mapped[datetime]


class StoredSummary(BaseTable):
    """A result's points in its test's history, so that a chart needs no whole result."""

    __tablename__ = "summaries"

    result_id: Mapped[int] = mapped_column(ForeignKey(StoredResult.id), primary_key=True)
    finished_at: Mapped[datetime]
    """A copy of the result's time. If a re-run has changed that, the summary is stale."""
    document: Mapped[str]


class StoredLogin(BaseTable):
    """A dashboard session. Its cookie is valid only while this row exists."""

    __tablename__ = "logins"

    key: Mapped[str] = mapped_column(primary_key=True)
    """A hash, so that no cookie can be forged from the database."""
    expires_at: Mapped[datetime]


class FormDraft(BaseTable):
    """What a person typed into the last form that was refused."""

    __tablename__ = "drafts"

    login: Mapped[str] = mapped_column(primary_key=True)
    page: Mapped[str]
    """The path of the page that has the form."""
    fields: Mapped[dict[str, str]]
