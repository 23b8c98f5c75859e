"""The logins that have not ended."""

import sqlalchemy as sa
from alembic import op

revision = "logins"
down_revision = "board"


def upgrade() -> None:
    op.create_table(
        "logins",
        sa.Column("key", sa.Text(), primary_key=True),
        sa.Column("expires_at", sa.DateTime(), nullable=False),
    )
