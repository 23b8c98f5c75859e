"""What pull requests wait for, unsent forms, and how far polling and the commit log have come."""

import sqlalchemy as sa
from alembic import op

revision = "waits"
down_revision = "acceptances"


def upgrade() -> None:
    op.add_column("pulls", sa.Column("title", sa.Text(), nullable=False, server_default=""))
    op.add_column(
        "pulls", sa.Column("from_fork", sa.Boolean(), nullable=False, server_default=sa.false())
    )
    # The next repair pass then reads the open pull requests again, which fills both columns.
    op.execute("UPDATE pulls SET updated_at = NULL WHERE open")
    op.add_column("legs", sa.Column("taken_at", sa.DateTime()))
    op.add_column("branches", sa.Column("logged", sa.Text()))
    op.add_column("repositories", sa.Column("polled_at", sa.DateTime()))
    op.add_column("repositories", sa.Column("polled_as", sa.Text()))
    op.create_table(
        "drafts",
        sa.Column("login", sa.Text(), primary_key=True),
        sa.Column("page", sa.Text(), nullable=False),
        sa.Column("fields", sa.JSON(), nullable=False),
    )
