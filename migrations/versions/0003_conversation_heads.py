"""A derived row for each conversation. Servers fill it in for the sessions that exist."""

from alembic import op

revision = "0003"
down_revision = "0002"

STATEMENTS = [
    """
    CREATE TABLE conversation_heads (
        stream        text COLLATE "C",
        conversation  integer,
        started_at    timestamptz NOT NULL,
        ended_at      timestamptz,
        flow          text NOT NULL,
        stage         text NOT NULL,
        reason        text,
        flags         text[] NOT NULL,
        refs          text[] NOT NULL,
        opened_at     timestamptz,
        closed_at     timestamptz,
        advisor       text,
        waiting_since timestamptz,
        unanswered    integer[] NOT NULL,
        PRIMARY KEY (stream, conversation)
    ) WITH (fillfactor = 80)
    """,
    "CREATE INDEX conversation_heads_by_start ON conversation_heads (started_at, stream, conversation)",
    "CREATE INDEX conversation_heads_by_ref ON conversation_heads USING gin (refs)",
    """
    CREATE INDEX open_cases ON conversation_heads
        (((stage <> '0003')::integer + (stage = '0000')::integer), started_at)
        WHERE opened_at IS NOT NULL AND closed_at IS NULL
    """,
    "CREATE INDEX closed_cases ON conversation_heads (closed_at) WHERE closed_at IS NOT NULL",
    # An older release moves `seq` and leaves this behind, which shows that the stream's rows are out of date.
    "ALTER TABLE stream_heads ADD COLUMN listed_seq integer NOT NULL DEFAULT 0",
]


def upgrade() -> None:
    for statement in STATEMENTS:
        op.execute(statement)
