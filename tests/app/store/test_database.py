from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from benchwarden_app.store.base import BaseTable
from benchwarden_app.store.database import Database


def test_the_migrations_make_the_tables_that_the_code_expects(story):
    with story.app.database.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), BaseTable.metadata) == []


def test_one_process_at_a_time_holds_the_worker_lock(database_url):
    one, other = Database(database_url), Database(database_url)

    with one.worker_lock() as first, other.worker_lock() as second:
        assert first is not None
        assert second is None
    with other.worker_lock() as later:
        assert later is not None
