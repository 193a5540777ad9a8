"""The audit's cold queries: the list of sessions, and the templates of old prompts."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import select, tuple_

from app.store.database import Database
from app.store.schema import stream_heads, templates
from projections.streams import SESSION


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
    rows = await database.query(matches.order_by(listed.started_at.desc(), listed.stream.desc()).limit(limit))
    return [Head(*row) for row in rows]


async def load_templates(database: Database, digests: Collection[str]) -> dict[str, str]:
    if not digests:
        return {}
    return dict(await database.query(select(templates).where(templates.c.digest.in_(digests))))
