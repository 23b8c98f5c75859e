"""Commits, comments on them, and the points of histories."""

import sqlalchemy as sa
from alembic import op

from benchwarden_app.store.base import BIG

revision = "board"
down_revision = "watching"


def upgrade() -> None:
    op.create_table(
        "commits",
        sa.Column("repository_id", BIG, sa.ForeignKey("repositories.id"), primary_key=True),
        sa.Column("sha", sa.Text(), primary_key=True),
        sa.Column("parent", sa.Text(), nullable=True),
        sa.Column("message", sa.Text(), nullable=False),
        sa.Column("author", sa.Text(), nullable=False),
        sa.Column("committer", sa.Text(), nullable=False),
        sa.Column("committed_at", sa.DateTime(), nullable=False),
        sa.Column("pull_request", BIG, nullable=True),
    )
    op.create_table(
        "remarks",
        sa.Column("id", BIG, primary_key=True),
        sa.Column("repository_id", BIG, sa.ForeignKey("repositories.id"), nullable=False),
        sa.Column("sha", sa.Text(), nullable=False),
        sa.Column("login", sa.Text(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("written_at", sa.DateTime(), nullable=False),
    )
    op.create_index(None, "remarks", ["repository_id", "sha"])
    op.create_table(
        "summaries",
        sa.Column("result_id", BIG, sa.ForeignKey("results.id"), primary_key=True),
        sa.Column("finished_at", sa.DateTime(), nullable=False),
        sa.Column("document", sa.Text(), nullable=False),
    )
    op.create_index(None, "runs", ["repository_id", "id"])
