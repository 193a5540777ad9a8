"""Writes a stream's row of `stream_heads` afresh from its events."""

from typing import Any

from app.store.log import Log
from app.store.statements import digests
from projections.fold import Fold

_SEEN = """
SELECT (SELECT seq FROM stream_heads WHERE stream = %(stream)s), recorded_at
FROM events WHERE stream = %(stream)s AND seq = 1
"""
# It changes nothing if an append has moved the head meanwhile, since that append knew more.
_REPLACE = """
INSERT INTO stream_heads (stream, seq, started_at, updated_at, stage, reason, flags, refs)
VALUES (%s, %s, %s, %s, %s, %s, %s, %s)
ON CONFLICT (stream) DO UPDATE SET seq = excluded.seq, started_at = excluded.started_at,
    updated_at = excluded.updated_at, stage = excluded.stage, reason = excluded.reason,
    flags = excluded.flags, refs = excluded.refs
WHERE stream_heads.seq = %s
RETURNING seq
"""


async def rebuild_head(log: Log, stream: str, fold: Fold[Any]) -> None:
    while True:
        before = await log.database.fetch(_SEEN, {"stream": stream})
        snapshot = await log.read(stream, fold)
        if not before or snapshot.head is None:
            return
        (seen, started_at), summary = before[0], fold.summarise(snapshot.state)
        refs = digests(summary.refs, log.keys)
        place = (stream, snapshot.seq, started_at, snapshot.head.recorded_at)
        shown = (summary.stage, summary.reason, list(summary.flags), refs)
        if await log.database.fetch(_REPLACE, (*place, *shown, seen)):
            return
