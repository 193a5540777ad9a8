"""The tables, for cold queries. A test holds the migrations equal to them."""

from sqlalchemy import (
    Column,
    DateTime,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    PrimaryKeyConstraint,
    SmallInteger,
    Table,
    Text,
    text,
)
from sqlalchemy.dialects.postgresql import ARRAY, JSONB

metadata = MetaData()
_Name = Text(collation="C")

events = Table(
    "events",
    metadata,
    Column("recorded_at", DateTime(timezone=True), nullable=False),
    Column("seq", Integer, nullable=False),
    Column("format", SmallInteger, nullable=False),
    Column("version", SmallInteger, nullable=False),
    Column("stream", _Name, nullable=False),
    Column("type", Text, nullable=False),
    Column("actor", Text, nullable=False),
    Column("data", JSONB, nullable=False),
    Column("sealed", LargeBinary),
    Column("key_commitment", LargeBinary),
    Column("key_id", Text),
    Column("hash", LargeBinary, nullable=False),
    Column("signature", LargeBinary),
    PrimaryKeyConstraint("stream", "seq"),
    Index(
        "events_by_day",
        text("((recorded_at AT TIME ZONE 'Asia/Shanghai'::text)::date)"),
        postgresql_where=text("type = 'conversation_started' OR data ? 'attempts'"),
    ),
)

data_keys = Table(
    "data_keys",
    metadata,
    Column("stream", _Name, primary_key=True),
    Column("seq", Integer, primary_key=True),
    Column("master_id", Text, nullable=False),
    Column("wrapped", LargeBinary, nullable=False),
)

stream_heads = Table(
    "stream_heads",
    metadata,
    Column("stream", _Name, primary_key=True),
    Column("seq", Integer, nullable=False),
    Column("started_at", DateTime(timezone=True), nullable=False),
    Column("updated_at", DateTime(timezone=True), nullable=False),
    Column("stage", Text),
    Column("reason", Text),
    Column("flags", ARRAY(Text), nullable=False),
    Column("refs", ARRAY(Text), nullable=False),
    Column("listed_seq", Integer, nullable=False, server_default=text("0")),
    Index("stream_heads_by_start", "started_at", "stream"),
    Index("stream_heads_by_ref", "refs", postgresql_using="gin"),
)

conversation_heads = Table(
    "conversation_heads",
    metadata,
    Column("stream", _Name, primary_key=True),
    Column("conversation", Integer, primary_key=True),
    Column("started_at", DateTime(timezone=True), nullable=False),
    Column("ended_at", DateTime(timezone=True)),
    Column("flow", Text, nullable=False),
    Column("stage", Text, nullable=False),
    Column("reason", Text),
    Column("flags", ARRAY(Text), nullable=False),
    Column("refs", ARRAY(Text), nullable=False),
    Column("opened_at", DateTime(timezone=True)),
    Column("closed_at", DateTime(timezone=True)),
    Column("advisor", Text),
    Column("waiting_since", DateTime(timezone=True)),
    Column("unanswered", ARRAY(Integer), nullable=False),
    Index("conversation_heads_by_start", "started_at", "stream", "conversation"),
    Index("conversation_heads_by_ref", "refs", postgresql_using="gin"),
    Index(
        "open_cases",
        text("((stage <> '0003'::text)::integer + (stage = '0000'::text)::integer)"),
        "started_at",
        postgresql_where=text("opened_at IS NOT NULL AND closed_at IS NULL"),
    ),
    Index("closed_cases", "closed_at", postgresql_where=text("closed_at IS NOT NULL")),
)

service_keys = Table(
    "service_keys",
    metadata,
    Column("name", Text, primary_key=True),
    Column("master_id", Text, nullable=False),
    Column("wrapped", LargeBinary, nullable=False),
)

templates = Table(
    "templates",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("body", Text, nullable=False),
)

quotas = Table(
    "quotas",
    metadata,
    Column("name", Text, primary_key=True),
    Column("period", Integer, nullable=False),
    Column("used", Integer, nullable=False),
)

SERVICE_GRANTS = {
    "quotas": "SELECT, INSERT, UPDATE",
    "events": "SELECT, INSERT",
    "templates": "SELECT, INSERT",
    "stream_heads": "SELECT, INSERT, UPDATE",
    "conversation_heads": "SELECT, INSERT, UPDATE, DELETE",
    "data_keys": "SELECT, INSERT, UPDATE, DELETE",
    "service_keys": "SELECT, INSERT, UPDATE",
    "alembic_version": "SELECT",
}
"""All that the service's login may do, by table."""
