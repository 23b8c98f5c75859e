"""Watched tests, their breakages, and mail."""

import sqlalchemy as sa
from alembic import op

from benchwarden_app.store.base import BIG

revision = "watching"
down_revision = "core"


def upgrade() -> None:
    op.create_table(
        "letters",
        sa.Column("id", BIG, primary_key=True),
        sa.Column("token", sa.Text(), nullable=False),
        sa.Column("thread", sa.Text(), nullable=False),
        sa.Column("recipient", sa.Text(), nullable=False),
        sa.Column("subject", sa.Text(), nullable=False),
        sa.Column("body", sa.Text(), nullable=False),
        sa.Column("written_at", sa.DateTime(), nullable=False),
        sa.Column("due_at", sa.DateTime(), nullable=False),
        sa.Column("error", sa.Text(), nullable=True),
    )
    op.create_index(None, "letters", ["due_at"])
    op.create_table(
        "surveys",
        sa.Column("repository_id", BIG, sa.ForeignKey("repositories.id"), primary_key=True),
        sa.Column("branch", sa.Text(), primary_key=True),
        sa.Column("head", sa.Text(), nullable=False),
        sa.Column("settings", sa.LargeBinary(), nullable=False),
        sa.Column("problems", sa.JSON(), nullable=False),
    )
    op.create_table(
        "breakages",
        sa.Column("id", BIG, primary_key=True),
        sa.Column("repository_id", BIG, sa.ForeignKey("repositories.id"), nullable=False),
        sa.Column("branch", sa.Text(), nullable=False),
        sa.Column("test", sa.Text(), nullable=False),
        sa.Column("platform", sa.Text(), nullable=False),
        sa.Column("cause", sa.String(20), nullable=False),
        sa.Column("since", sa.DateTime(), nullable=False),
        sa.Column("result_id", BIG, sa.ForeignKey("results.id"), nullable=False),
        sa.Column("state", sa.String(20), nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("regression_id", BIG, sa.ForeignKey("results.id"), nullable=True),
        sa.Column("first_seen", sa.Text(), nullable=False),
        sa.Column("good", sa.Text(), nullable=True),
        sa.Column("bad", sa.Text(), nullable=True),
        sa.Column("awaits_bisection", sa.Boolean(), nullable=False),
        sa.Column("bisection_id", BIG, sa.ForeignKey("results.id"), nullable=True),
        sa.Column("answer", sa.Text(), nullable=True),
        sa.Column("culprit", sa.Text(), nullable=True),
        sa.Column("culprit_subject", sa.Text(), nullable=True),
        sa.Column("culprit_pull", BIG, nullable=True),
        sa.Column("culprit_authors", sa.JSON(), nullable=False),
        sa.Column("announced", sa.Boolean(), nullable=False),
        sa.Column("escalated", sa.JSON(), nullable=False),
        sa.Column("ended_at", sa.DateTime(), nullable=True),
        sa.Column("ending", sa.String(20), nullable=True),
    )
    op.create_index(None, "breakages", ["repository_id", "branch", "test", "platform"])
    op.create_index(None, "breakages", ["repository_id", "ended_at"])
    op.create_table(
        "watches",
        sa.Column("repository_id", BIG, sa.ForeignKey("repositories.id"), primary_key=True),
        sa.Column("branch", sa.Text(), primary_key=True),
        sa.Column("test", sa.Text(), primary_key=True),
        sa.Column("platform", sa.Text(), primary_key=True),
        sa.Column("rolling", sa.Boolean(), nullable=False),
        sa.Column("owners", sa.JSON(), nullable=False),
        sa.Column("leads", sa.JSON(), nullable=False),
        sa.Column("result_id", BIG, sa.ForeignKey("results.id"), nullable=True),
        sa.Column("ran", sa.Text(), nullable=True),
        sa.Column("passed", sa.Text(), nullable=True),
        sa.Column("base", sa.Text(), nullable=True),
        sa.Column("excused", sa.JSON(), nullable=False),
        sa.Column("accepted_at", sa.DateTime(), nullable=True),
        sa.Column("rolled", sa.Text(), nullable=True),
        sa.Column("waiting_since", sa.DateTime(), nullable=False),
        sa.Column("recheck", sa.Text(), nullable=True),
        sa.Column("cpu_hours", sa.Double(), nullable=True),
        sa.Column("needs_calibration", sa.Boolean(), nullable=False),
        sa.Column("drift", sa.Text(), nullable=True),
    )
    op.create_index(None, "results", ["repository_id", "finished_at"])
