"""The audit's cold queries: a whole stream, the list of sessions, and the templates of old prompts."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from pydantic_core import from_json
from sqlalchemy import select, tuple_

from app.store.database import Database, Row
from app.store.keyring import Wrapped
from app.store.schema import stream_heads, templates
from projections.envelope import Envelope
from projections.streams import SESSION

# The driver fails a whole read on a time or on JSON that Python cannot hold. Only a forgery has either,
# so it comes back changed, and fails the chain's check.
LENIENT_COLUMNS = """
stream, seq, format, type, version, least(greatest(recorded_at, '1970-01-01Z'), '9999-01-01Z'), actor,
data::text, sealed, key_commitment, key_id, hash, signature
"""
_WHOLE_STREAM = f"""
SELECT {LENIENT_COLUMNS}, master_id, wrapped
FROM events LEFT JOIN data_keys USING (stream, seq)
WHERE stream = %s
ORDER BY seq
"""


class Head(NamedTuple):
    stream: str
    seq: int
    started_at: datetime
    updated_at: datetime
    stage: str | None
    reason: str | None
    flags: list[str]


@dataclass(frozen=True, slots=True)
class HeadFilter:
    stream: str | None = None
    stage: str | None = None
    reason: str | None = None
    flag: str | None = None
    refs: tuple[str, ...] = ()
    since: datetime | None = None
    until: datetime | None = None


async def whole_stream(database: Database, stream: str) -> tuple[list[Envelope], dict[int, Wrapped]]:
    """Its envelopes and wrapped keys, unchecked."""
    rows = await database.fetch(_WHOLE_STREAM, (stream,))
    wrapped = {row[1]: Wrapped(*row[-2:]) for row in rows if row[-1] is not None}
    return [lenient_envelope(row[:-2]) for row in rows], wrapped


def lenient_envelope(row: Row) -> Envelope:
    parts: Row = (*row[:7], _data(row[7]), *row[8:])
    return Envelope(*parts)


def _data(text: str) -> dict[str, Any]:
    if text.startswith("{"):
        with suppress(ValueError):
            return dict(from_json(text))
    return {"unparsed": text}


async def newest_sessions(
    database: Database, wanted: HeadFilter, after: tuple[datetime, str] | None, limit: int
) -> list[Head]:
    """By start, which never changes: a session that moves on while pages are read is listed once."""
    heads = stream_heads.c
    equal = {"stream": wanted.stream, "stage": wanted.stage, "reason": wanted.reason}
    matches = (
        select(*(heads[name] for name in Head._fields))
        .where(heads.stream.startswith(SESSION))
        .filter_by(**{name: value for name, value in equal.items() if value is not None})
    )
    if wanted.flag:
        matches = matches.where(heads.flags.contains([wanted.flag]))
    if wanted.since:
        matches = matches.where(heads.started_at >= wanted.since)
    if wanted.until:
        matches = matches.where(heads.started_at < wanted.until)
    if after:
        matches = matches.where(tuple_(heads.started_at, heads.stream) < after)
    if wanted.refs:
        # A ref has few sessions. Unfenced, the planner may walk all sessions by start to find them.
        matches = select(
            matches.where(heads.refs.contains(list(wanted.refs))).cte().prefix_with("MATERIALIZED")
        )
    listed = matches.selected_columns
    page = matches.order_by(listed.started_at.desc(), listed.stream.desc()).limit(limit)
    return [Head(*row) for row in await database.query(page, slow=True)]


async def load_templates(database: Database, digests: Collection[str]) -> dict[str, str]:
    if not digests:
        return {}
    return dict(await database.query(select(templates).where(templates.c.digest.in_(digests))))
