"""The two hot statements, written out: SQLAlchemy would more than double their cost."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from psycopg.types.json import Jsonb

from app.store.keyring import Wrapped
from projections.codec import Append
from projections.envelope import Envelope
from projections.fold import Summary

# The row at `known` comes back only for its hash. Keys are joined in, so that they and the events are
# from one snapshot, whatever an erasure does meanwhile.
READ_TAIL = """
SELECT stream, seq, format, type, version, recorded_at, actor,
       CASE WHEN seq > %(known)s THEN data END, CASE WHEN seq > %(known)s THEN sealed END,
       key_commitment, key_id, hash, signature, master_id, wrapped
FROM events LEFT JOIN data_keys USING (stream, seq)
WHERE stream = %(stream)s AND seq >= %(known)s
ORDER BY seq
"""

_EVENTS = """new_events AS (
    INSERT INTO events (stream, seq, format, type, version, recorded_at, actor, data, sealed,
                        key_commitment, key_id, hash, signature)
    VALUES {rows})"""
_HEAD = """head AS (
    INSERT INTO stream_heads (stream, seq, started_at, updated_at, stage, reason, flags, refs)
    VALUES (%s, %s, %s, %s, %s, %s, %s, %s)
    ON CONFLICT (stream) DO UPDATE SET seq = excluded.seq, updated_at = excluded.updated_at,
        stage = excluded.stage, reason = excluded.reason, flags = excluded.flags, refs = excluded.refs)"""
_NEW_KEYS = "new_keys AS (INSERT INTO data_keys (stream, seq, master_id, wrapped) VALUES {rows})"
_DESTROY_KEYS = "destroyed AS (DELETE FROM data_keys WHERE stream = %s)"
# The primary key refuses an append when the stream is longer than expected. When it is shorter or differs,
# as after a restore, this divides by zero and undoes the statement.
_EXPECT_HEAD = "SELECT 1 / count(*) FROM events WHERE stream = %s AND seq = %s AND hash = %s"


def append_statement(
    append: Append, expected: Envelope | None, keys: dict[int, Wrapped], summary: Summary, refs: Sequence[str]
) -> tuple[str, list[Any]]:
    """One statement with multi-row VALUES: atomic with no BEGIN, and routed to a single shard on Citus."""
    last = append.envelopes[-1]
    stream, at = last.stream, last.recorded_at
    parameters: list[Any] = []
    for event in append.envelopes:
        parameters += (stream, event.seq, event.format, event.type, event.version, at, event.actor)
        parameters += (Jsonb(event.data), event.sealed, event.key_commitment, event.key_id)
        parameters += (event.hash, event.signature)
    parameters += (stream, last.seq, at, at, summary.stage, summary.reason, list(summary.flags), list(refs))
    for seq, wrapped in keys.items():
        parameters += (stream, seq, *wrapped)
    if append.destroys_keys:
        parameters.append(stream)
    if expected:
        parameters += (stream, expected.seq, expected.hash)
    return _text(len(append.envelopes), len(keys), append.destroys_keys, expected is not None), parameters


@lru_cache(maxsize=64)
def _text(events: int, keys: int, destroys_keys: bool, expects_head: bool) -> str:
    steps = [_EVENTS.format(rows=_rows(events, columns=13)), _HEAD]
    if keys:
        steps.append(_NEW_KEYS.format(rows=_rows(keys, columns=4)))
    if destroys_keys:
        steps.append(_DESTROY_KEYS)
    return f"WITH {', '.join(steps)} {_EXPECT_HEAD if expects_head else 'SELECT 1'}"


def _rows(count: int, columns: int) -> str:
    return ", ".join([f"({', '.join(['%s'] * columns)})"] * count)
