"""One record of what was accepted, on results and on watches."""

import sqlalchemy as sa
from alembic import op

revision = "acceptances"
down_revision = "logins"

_ANY_SIZE = {"base": 0.0, "head": -1e300, "up_to": 1e300}
"""Earlier versions excused a missed cutoff at any size, in either direction."""


def upgrade() -> None:
    op.add_column(
        "results", sa.Column("acceptances", sa.JSON(), nullable=False, server_default="[]")
    )
    op.execute("UPDATE results SET state = 'accepted' WHERE accepted_by IS NOT NULL")
    op.alter_column("watches", "excused", new_column_name="acceptances")
    names = ("repository_id", "branch", "test", "platform")
    watches = sa.table("watches", sa.column("acceptances", sa.JSON()), *map(sa.column, names))
    connection = op.get_bind()
    for cells, *values in connection.execute(sa.select(watches)).all():
        if cells:
            places = (
                zip(("metric", "variant", "target"), c.split("\t", 2), strict=True) for c in cells
            )
            changes = [dict(place) | _ANY_SIZE for place in places]
            entry = {"reason": "The missed cutoffs are intended", "changes": changes}
            own = (column == value for column, value in zip(watches.c[1:], values, strict=True))
            connection.execute(watches.update().where(*own).values(acceptances=[entry]))
