"""Running the migrations."""

from collections.abc import Sequence

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import Connection

from benchwarden.errors import too_new


def upgrade(connection: Connection, revisions: Sequence[str], source: object) -> None:
    """Inside the connection's transaction. `source` is named if it is of a newer version."""
    config = Config()
    config.set_main_option("script_location", "benchwarden_app.store:migrations")
    config.attributes["connection"] = connection
    try:
        for revision in revisions:
            command.upgrade(config, revision)
    except CommandError:
        raise too_new(source) from None
