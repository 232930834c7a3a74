"""Alembic runs this file. The connection, already in a transaction, comes from `migrate`."""

from alembic import context

context.configure(connection=context.config.attributes["connection"], transactional_ddl=True)
context.run_migrations()
