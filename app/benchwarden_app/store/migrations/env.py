"""Alembic runs this inside the transaction that `Database.migrate` has begun."""

from alembic import context

from benchwarden_app.store.base import BaseTable

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=BaseTable.metadata,  # for the names of indexes and constraints
    transactional_ddl=True,
)
context.run_migrations()
