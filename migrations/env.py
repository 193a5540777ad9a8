"""Alembic's entry point. `claimlog migrate` hands it a connection, inside the transaction that it holds."""

from alembic import context

connection = context.config.attributes.get("connection")
if connection is None:
    raise SystemExit("Run `claimlog migrate`: it also takes the migration lock and sets the grants.")
context.configure(connection=connection)
context.run_migrations()
