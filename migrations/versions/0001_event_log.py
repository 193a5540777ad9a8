"""The event log, its keys, its heads, the prompt templates and the quotas."""

from alembic import op

revision = "0001"
down_revision = None

# One statement for each execute: Citus takes no more.
STATEMENTS = [
    # Fixed-width columns come first, so that no row carries padding.
    """
    CREATE TABLE events (
        recorded_at    timestamptz NOT NULL,
        seq            integer NOT NULL CHECK (seq > 0),
        format         smallint NOT NULL,
        version        smallint NOT NULL,
        stream         text COLLATE "C" NOT NULL,
        type           text NOT NULL,
        actor          text NOT NULL,
        data           jsonb NOT NULL,
        sealed         bytea,
        key_commitment bytea,
        key_id         text,
        hash           bytea NOT NULL,
        signature      bytea,
        PRIMARY KEY (stream, seq)
    )
    """,
    # Ciphertext does not compress. Keeping it in the row spares a second table and its index.
    "ALTER TABLE events ALTER COLUMN sealed SET STORAGE MAIN",
    """
    CREATE FUNCTION refuse_change() RETURNS trigger LANGUAGE plpgsql AS $$
    BEGIN
        RAISE EXCEPTION '% on % is refused: stored history is immutable', TG_OP, TG_TABLE_NAME
            USING ERRCODE = 'insufficient_privilege';
    END $$
    """,
    """
    CREATE TRIGGER events_are_immutable BEFORE UPDATE OR DELETE ON events
        FOR EACH ROW EXECUTE FUNCTION refuse_change()
    """,
    """
    CREATE TRIGGER events_are_kept BEFORE TRUNCATE ON events
        FOR EACH STATEMENT EXECUTE FUNCTION refuse_change()
    """,
    """
    CREATE TABLE data_keys (
        stream    text COLLATE "C",
        seq       integer,
        master_id text NOT NULL,
        wrapped   bytea NOT NULL,
        PRIMARY KEY (stream, seq)
    )
    """,
    # Every append rewrites its head. Spare room in each page lets that leave the indexes alone.
    """
    CREATE TABLE stream_heads (
        stream     text COLLATE "C" PRIMARY KEY,
        seq        integer NOT NULL,
        started_at timestamptz NOT NULL,
        updated_at timestamptz NOT NULL,
        stage      text,
        reason     text,
        flags      text[] NOT NULL,
        refs       text[] NOT NULL
    ) WITH (fillfactor = 80)
    """,
    "CREATE INDEX stream_heads_by_start ON stream_heads (started_at, stream)",
    "CREATE INDEX stream_heads_by_ref ON stream_heads USING gin (refs)",
    "CREATE TABLE service_keys (name text PRIMARY KEY, master_id text NOT NULL, wrapped bytea NOT NULL)",
    "CREATE TABLE templates (digest text PRIMARY KEY, body text NOT NULL)",
    "CREATE TABLE quotas (name text PRIMARY KEY, period integer NOT NULL, used integer NOT NULL)",
]


def upgrade() -> None:
    for statement in STATEMENTS:
        op.execute(statement)
