"""What a result's base was worth, and comparisons by hand outside the history of branches."""

import sqlalchemy as sa
from alembic import op

revision = "bases"
down_revision = "waits"


def upgrade() -> None:
    op.add_column(
        "results",
        sa.Column("has_bad_base", sa.Boolean(), nullable=False, server_default=sa.false()),
    )
    op.add_column("results", sa.Column("replaced_base", sa.Text()))
    op.execute(
        "UPDATE results SET branch = NULL "
        "WHERE run_id IN (SELECT id FROM runs WHERE kind = 'manual' AND base IS NOT NULL)"
    )
