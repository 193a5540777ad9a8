"""Time stamps, and the heads that each covers."""

from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.execute(
        """
        CREATE TABLE stamps (
            stored_at timestamptz NOT NULL DEFAULT now(),
            size      integer NOT NULL,
            root      bytea PRIMARY KEY,
            response  bytea NOT NULL
        )
        """
    )
    op.execute("CREATE INDEX stamps_by_time ON stamps (stored_at)")
    # Each head keeps its own path, so that proving one session reads no other.
    op.execute(
        """
        CREATE TABLE stamped_heads (
            seq      integer,
            position integer NOT NULL,
            stream   text COLLATE "C",
            root     bytea NOT NULL,
            path     bytea NOT NULL,
            PRIMARY KEY (stream, seq)
        )
        """
    )
