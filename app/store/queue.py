"""The queries behind the advisors' queue."""

from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple

from app.store.database import Database
from projections.case import FINISHED, INJURED


class CaseRow(NamedTuple):
    stream: str
    conversation: int
    started_at: datetime
    flow: str
    stage: str
    reason: str | None
    flags: list[str]
    opened_at: datetime | None
    closed_at: datetime | None
    advisor: str | None
    waiting_since: datetime | None
    unanswered: list[int]
    updated_at: datetime


class Reading(NamedTuple):
    """How far an advisor has read one conversation."""

    stream: str
    conversation: int
    advisor: str
    seq: int
    at: datetime


class Backlog(NamedTuple):
    stage: str
    reason: str | None
    cases: int
    unheld: int
    waiting_since: datetime | None
    """Of the caller who has waited longest."""


# The index open_cases repeats these two, word for word.
_URGENCY = f"(c.stage <> '{INJURED}')::integer + (c.stage = '{FINISHED}')::integer"
_IS_OPEN = "opened_at IS NOT NULL AND closed_at IS NULL"

_ROWS = f"""
SELECT {", ".join(f"c.{name}" for name in CaseRow._fields[:-1])}, updated_at
FROM conversation_heads AS c JOIN stream_heads USING (stream)"""
_OPEN_ORDER = f"{_URGENCY}, c.started_at, c.stream, conversation"
_BACKLOG = f"""
SELECT stage, reason, count(*), count(*) FILTER (WHERE advisor IS NULL), min(waiting_since)
FROM conversation_heads WHERE {_IS_OPEN} GROUP BY stage, reason
"""
_READINGS = """
SELECT stream, (data ->> 'conversation')::integer, actor, max((data ->> 'seenSeq')::integer), max(recorded_at)
FROM events WHERE stream = ANY(%s) AND data ? 'seenSeq' GROUP BY 1, 2, 3
"""


def urgency(stage: str) -> int:
    """The lowest comes first."""
    return {INJURED: 0, FINISHED: 2}.get(stage, 1)


async def open_cases(
    database: Database, after: tuple[int, datetime, str, int] | None, limit: int
) -> list[CaseRow]:
    beyond = f"AND ({_OPEN_ORDER}) > (%s, %s, %s, %s)" if after else ""
    statement = f"{_ROWS} WHERE {_IS_OPEN} {beyond} ORDER BY {_OPEN_ORDER} LIMIT %s"
    return [CaseRow(*row) for row in await database.fetch(statement, (*(after or ()), limit))]


async def closed_cases(
    database: Database, before: tuple[datetime, str, int] | None, limit: int, stream: str | None
) -> list[CaseRow]:
    """The last to be closed first."""
    own = "AND c.stream = %s" if stream else ""
    beyond = "AND (closed_at, c.stream, conversation) < (%s, %s, %s)" if before else ""
    order = "closed_at DESC, c.stream DESC, conversation DESC"
    statement = f"{_ROWS} WHERE closed_at IS NOT NULL {own} {beyond} ORDER BY {order} LIMIT %s"
    parameters = (*([stream] if stream else ()), *(before or ()), limit)
    return [CaseRow(*row) for row in await database.fetch(statement, parameters)]


async def backlog(database: Database) -> list[Backlog]:
    return [Backlog(*row) for row in await database.fetch(_BACKLOG)]


async def readings(database: Database, access_streams: Collection[str]) -> list[Reading]:
    return [Reading(*row) for row in await database.fetch(_READINGS, (list(access_streams),))]
