"""The outbox, the feed and the webhooks' places on it. Servers add the notices of the sessions that exist."""

from alembic import op

revision = "0004"
down_revision = "0003"

_NOTICE = """
        recorded_at  timestamptz NOT NULL,
        seq          integer NOT NULL,
        conversation integer NOT NULL,
        imported     boolean NOT NULL,
        id           text COLLATE "C" NOT NULL,
        stream       text COLLATE "C" NOT NULL,
        type         text NOT NULL,
        flow         text NOT NULL,
        stage        text NOT NULL,
        reason       text"""

STATEMENTS = [
    f"CREATE TABLE outbox ({_NOTICE}, place integer NOT NULL, PRIMARY KEY (stream, id))",
    f"""
    CREATE TABLE feed (
        position     bigint PRIMARY KEY, {_NOTICE},
        link         text NOT NULL,
        historical   boolean NOT NULL,
        UNIQUE (id)
    )
    """,
    "CREATE TABLE feed_start (started_at timestamptz PRIMARY KEY)",
    "INSERT INTO feed_start VALUES (now())",
    """
    CREATE TABLE webhooks (
        name            text PRIMARY KEY,
        position        bigint NOT NULL,
        holder          text,
        leased_until    timestamptz,
        delivered_at    timestamptz,
        failures        integer NOT NULL DEFAULT 0,
        retry_at        timestamptz,
        error           text,
        failed_position bigint,
        failed_at       timestamptz
    )
    """,
    # While it equals `seq`, each of the stream's notices is in the outbox or on the feed.
    "ALTER TABLE stream_heads ADD COLUMN noticed_seq integer NOT NULL DEFAULT 0",
]


def upgrade() -> None:
    for statement in STATEMENTS:
        op.execute(statement)
