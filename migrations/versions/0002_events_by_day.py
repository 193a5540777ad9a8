"""Lets a day's report find its events."""

from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    # A day's entries share one key, which the index stores once. Most appends add no entry.
    op.execute(
        """
        CREATE INDEX events_by_day ON events (((recorded_at AT TIME ZONE 'Asia/Shanghai')::date))
            WHERE type = 'conversation_started' OR data ? 'attempts'
        """
    )
