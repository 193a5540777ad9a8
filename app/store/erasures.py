"""Finds what has been erased, and what is still to be."""

from collections.abc import AsyncIterator
from datetime import datetime

from app.store.database import Database, Row
from projections.events.session import SessionErased
from projections.streams import SESSION

_PAGE = 500

_DATA_KEYS = "SELECT seq, recorded_at FROM data_keys JOIN events USING (stream, seq) WHERE stream = %s"
_BEGUN_BEFORE = """
SELECT stream FROM stream_heads
WHERE stream > %s AND starts_with(stream, %s) AND started_at < %s AND NOT 'erased' = ANY (flags)
ORDER BY stream LIMIT %s
"""
_LAST_ERASURES = """
SELECT stream, seq, hash, recorded_at
FROM events JOIN (
    SELECT stream, max(seq) AS seq FROM events
    WHERE stream > %s AND starts_with(stream, %s) AND type = %s GROUP BY stream ORDER BY stream LIMIT %s
) page USING (stream, seq)
ORDER BY stream
"""


async def data_keys_of(database: Database, stream: str) -> dict[int, datetime]:
    """When each key that still exists came into use, by seq."""
    return dict(await database.fetch(_DATA_KEYS, (stream,)))


def unerased_sessions(database: Database, begun_before: datetime) -> AsyncIterator[Row]:
    return _sessions(database, _BEGUN_BEFORE, begun_before)


def last_erasures(database: Database) -> AsyncIterator[Row]:
    """A session's last erasure covers its earlier ones."""
    return _sessions(database, _LAST_ERASURES, SessionErased.type)


async def _sessions(database: Database, statement: str, value: object) -> AsyncIterator[Row]:
    after = SESSION
    while rows := await database.fetch(statement, (after, SESSION, value, _PAGE), slow=True):
        for row in rows:
            yield row
        after = rows[-1][0]
