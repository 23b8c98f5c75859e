"""Repositories, runs, results, webhooks and tasks."""

import sqlalchemy as sa
from alembic import op

from benchwarden_app.store.base import BIG

revision = "core"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "deliveries",
        sa.Column("id", BIG, primary_key=True),
        sa.Column("guid", sa.Text(), nullable=False, unique=True),
        sa.Column("event", sa.Text(), nullable=False),
        sa.Column("body", sa.LargeBinary(), nullable=False),
        sa.Column("received_at", sa.DateTime(), nullable=False),
        sa.Column("handled", sa.Boolean(), nullable=False),
    )
    op.create_index(None, "deliveries", ["handled"])
    op.create_table(
        "repositories",
        sa.Column("id", BIG, autoincrement=False, primary_key=True),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("installation", BIG, nullable=False),
        sa.Column("default_branch", sa.Text(), nullable=False),
        sa.Column("private", sa.Boolean(), nullable=False),
        sa.Column("active", sa.Boolean(), nullable=False),
        sa.Column("settings", sa.LargeBinary(), nullable=False),
        sa.Column("added_at", sa.DateTime(), nullable=False),
    )
    op.create_table(
        "approvals",
        sa.Column("repository_id", BIG, sa.ForeignKey("repositories.id"), primary_key=True),
        sa.Column("pull_request", BIG, primary_key=True),
        sa.Column("head", sa.Text(), primary_key=True),
        sa.Column("label", sa.Text(), primary_key=True),
        sa.Column("login", sa.Text(), primary_key=True),
    )
    op.create_table(
        "branches",
        sa.Column("repository_id", BIG, sa.ForeignKey("repositories.id"), primary_key=True),
        sa.Column("name", sa.Text(), primary_key=True),
        sa.Column("head", sa.Text(), nullable=False),
    )
    op.create_table(
        "notices",
        sa.Column("repository_id", BIG, sa.ForeignKey("repositories.id"), primary_key=True),
        sa.Column("head", sa.Text(), primary_key=True),
        sa.Column("problems", sa.JSON(), nullable=False),
        sa.Column("deleted", sa.JSON(), nullable=False),
    )
    op.create_table(
        "pulls",
        sa.Column("repository_id", BIG, sa.ForeignKey("repositories.id"), primary_key=True),
        sa.Column("number", BIG, primary_key=True),
        sa.Column("author", sa.Text(), nullable=False),
        sa.Column("open", sa.Boolean(), nullable=False),
        sa.Column("head", sa.Text(), nullable=False),
        sa.Column("head_seen_at", sa.DateTime(), nullable=False),
        sa.Column("labels", sa.JSON(), nullable=False),
        sa.Column("spent_event", BIG, nullable=False),
        sa.Column("awaits_approval", sa.Boolean(), nullable=False),
        sa.Column("last_comment", BIG, nullable=False),
        sa.Column("failing", sa.JSON()),
        sa.Column("updated_at", sa.DateTime()),
    )
    op.create_index(None, "pulls", ["repository_id", "head"])
    op.create_table(
        "runs",
        sa.Column("id", BIG, primary_key=True),
        sa.Column("key", sa.Text(), nullable=False, unique=True),
        sa.Column("repository_id", BIG, sa.ForeignKey("repositories.id"), nullable=False),
        sa.Column("kind", sa.String(20), nullable=False),
        sa.Column("platform", sa.Text(), nullable=False),
        sa.Column("head", sa.Text(), nullable=False),
        sa.Column("base", sa.Text()),
        sa.Column("branch", sa.Text()),
        sa.Column("pull_request", BIG),
        sa.Column("trusted", sa.Boolean(), nullable=False),
        sa.Column("requested_by", sa.Text()),
        sa.Column("label", sa.Text()),
        sa.Column("status", sa.String(20), nullable=False),
        sa.Column("stopping", sa.Boolean(), nullable=False),
        sa.Column("place", BIG),
        sa.Column("expected_at", sa.DateTime()),
        sa.Column("queued_at", sa.DateTime(), nullable=False),
        sa.Column("started_at", sa.DateTime()),
        sa.Column("finished_at", sa.DateTime()),
    )
    op.create_index(None, "runs", ["repository_id", "head"])
    op.create_index(None, "runs", ["repository_id", "pull_request"])
    op.create_index(None, "runs", ["repository_id", "status", "platform", "finished_at"])
    op.create_index(None, "runs", ["stopping"])
    op.create_table(
        "tasks",
        sa.Column("id", BIG, primary_key=True),
        sa.Column("repository_id", BIG, sa.ForeignKey("repositories.id"), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("arguments", sa.Text(), nullable=False),
        sa.Column("key", sa.Text()),
        sa.Column("due_at", sa.DateTime()),
        sa.Column("failures", BIG, nullable=False),
        sa.Column("error", sa.Text()),
        sa.UniqueConstraint("repository_id", "key"),
    )
    op.create_index(None, "tasks", ["due_at"])
    op.create_index(None, "tasks", ["repository_id", "kind", "due_at"])
    op.create_table(
        "legs",
        sa.Column("run_id", BIG, sa.ForeignKey("runs.id"), primary_key=True),
        sa.Column("number", BIG, primary_key=True),
        sa.Column("cancels", sa.Boolean(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("sent_at", sa.DateTime()),
        sa.Column("workflow_run", BIG),
        sa.Column("ended_at", sa.DateTime()),
    )
    op.create_table(
        "results",
        sa.Column("id", BIG, primary_key=True),
        sa.Column("run_id", BIG, sa.ForeignKey("runs.id"), nullable=False),
        sa.Column("test", sa.Text(), nullable=False),
        sa.Column("repository_id", BIG, sa.ForeignKey("repositories.id"), nullable=False),
        sa.Column("branch", sa.Text()),
        sa.Column("platform", sa.Text(), nullable=False),
        sa.Column("head", sa.Text(), nullable=False),
        sa.Column("state", sa.String(20), nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("cpu_hours", sa.Double(), nullable=False),
        sa.Column("document", sa.Text()),
        sa.Column("report_url", sa.Text()),
        sa.Column("accepted_by", sa.Text()),
        sa.Column("accepted_at", sa.DateTime()),
        sa.Column("finished_at", sa.DateTime()),
        sa.UniqueConstraint("run_id", "test"),
    )
    op.create_index(None, "results", ["repository_id", "branch", "test", "platform", "finished_at"])
    op.create_table(
        "files",
        sa.Column("result_id", BIG, sa.ForeignKey("results.id"), primary_key=True),
        sa.Column("name", sa.Text(), primary_key=True),
        sa.Column("compressed", sa.LargeBinary(), nullable=False),
    )
