"""The lists of sessions and of conversations. Both go by start, which never changes, so paging is stable."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Select, Table, Text, any_, cast, func, literal, null, select, tuple_
from sqlalchemy.dialects.postgresql import ARRAY

from app.store.database import Database
from app.store.schema import conversation_heads, stream_heads
from projections.streams import SESSION

Matches = dict[str, set[int] | None]
"""By stream, the numbers of the conversations that match, or None for all of them."""

_Query = Select[*tuple[Any, ...]]

_CONVERSATIONS = "SELECT stream, conversation FROM conversation_heads WHERE refs && %s"
_UNLISTED = "SELECT stream FROM stream_heads WHERE refs && %s AND listed_seq <> seq"
_LAST_FLOWS = """
SELECT DISTINCT ON (stream) stream, flow FROM conversation_heads
WHERE stream = ANY (%s) ORDER BY stream, conversation DESC
"""


class Listed(NamedTuple):
    stream: str
    conversation: int | None
    started_at: datetime
    stage: str | None
    reason: str | None
    flags: list[str]
    seq: int
    updated_at: datetime
    session_flags: list[str]
    flow: str | None


class Place(NamedTuple):
    """In a list's order."""

    started_at: datetime
    stream: str
    conversation: int


@dataclass(frozen=True, slots=True)
class Wanted:
    among: Mapping[str, set[int] | None] | None = None
    stage: str | None = None
    reason: str | None = None
    flag: str | None = None
    imported: bool | None = None
    since: datetime | None = None
    until: datetime | None = None


async def having_refs(database: Database, digests: Sequence[str]) -> Matches:
    """With any of these keyed digests. A session that an older release wrote last may match as a whole."""
    listed: dict[str, set[int]] = {}
    for stream, number in await database.fetch(_CONVERSATIONS, (digests,)):
        listed.setdefault(stream, set()).add(number)
    return {stream: None for (stream,) in await database.fetch(_UNLISTED, (digests,))} | listed


async def newest_sessions(
    database: Database, wanted: Wanted, after: Place | None, limit: int
) -> list[Listed]:
    heads = stream_heads.c
    columns = (heads.stream, null(), heads.started_at, heads.stage, heads.reason, heads.flags)
    query: _Query = select(*columns, heads.seq, heads.updated_at, heads.flags.label("session_flags"))
    query = _narrowed(query.where(heads.stream.startswith(SESSION)), stream_heads, wanted)
    if wanted.flag:
        query = query.where(heads.flags.contains([wanted.flag]))
    if after:
        query = query.where(tuple_(heads.started_at, heads.stream) < after[:2])
    page = query.order_by(heads.started_at.desc(), heads.stream.desc()).limit(limit)
    rows = await database.query(page, slow=True)
    flows: dict[str, str] = dict(await database.fetch(_LAST_FLOWS, ([row[0] for row in rows],)))
    return [Listed._make((*row, flows.get(row[0]))) for row in rows]


async def newest_conversations(
    database: Database, wanted: Wanted, after: Place | None, limit: int
) -> list[Listed]:
    """Each as it stands, or as it stood when it ended."""
    rows, query = conversation_heads.c, _conversations(wanted)
    order = (rows.started_at, rows.stream, rows.conversation)
    if after:
        query = query.where(tuple_(*order) < tuple(after))
    page = query.order_by(*(column.desc() for column in order)).limit(limit)
    return [Listed(*row) for row in await database.query(page, slow=True)]


async def count_conversations(database: Database, wanted: Wanted) -> int:
    rows = await database.query(_conversations(wanted).with_only_columns(func.count()), slow=True)
    return int(rows[0][0])


def _conversations(wanted: Wanted) -> _Query:
    rows, heads = conversation_heads.c, stream_heads.c
    columns = (rows.stream, rows.conversation, rows.started_at, rows.stage, rows.reason, rows.flags)
    query: _Query = select(
        *columns, heads.seq, heads.updated_at, heads.flags.label("session_flags"), rows.flow
    )
    query = query.join_from(conversation_heads, stream_heads, rows.stream == heads.stream)
    if wanted.stage:
        query = query.where(rows.stage == wanted.stage)
    if wanted.reason:
        query = query.where(rows.reason == wanted.reason)
    if wanted.flag:
        # A hold is the session's.
        query = query.where((heads if wanted.flag == "held" else rows).flags.contains([wanted.flag]))
    if wanted.among:
        whole = [stream for stream, numbers in wanted.among.items() if numbers is None]
        named = [f"{stream}#{number}" for stream, numbers in wanted.among.items() for number in numbers or ()]
        name = rows.stream + "#" + cast(rows.conversation, Text)
        query = query.where(_is_among(rows.stream, whole) | _is_among(name, named))
    return _narrowed(query, conversation_heads, wanted)


def _narrowed(query: _Query, table: Table, wanted: Wanted) -> _Query:
    if wanted.among is not None:
        query = query.where(_is_among(table.c.stream, list(wanted.among)))
    if wanted.imported is not None:
        is_imported = table.c.flags.contains(["imported"])
        query = query.where(is_imported if wanted.imported else ~is_imported)
    if wanted.since:
        query = query.where(table.c.started_at >= wanted.since)
    if wanted.until:
        query = query.where(table.c.started_at < wanted.until)
    return query


def _is_among(column: ColumnElement[str], values: list[str]) -> ColumnElement[bool]:
    """One parameter, however many values there are."""
    return column == any_(literal(values, ARRAY(Text)))
