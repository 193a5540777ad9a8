"""The query behind the advisors' queue."""

from collections.abc import Mapping
from datetime import datetime

from sqlalchemy import case, select, tuple_

from app.store.audit_queries import Head
from app.store.database import Database
from app.store.schema import stream_heads


async def unhandled_sessions(
    database: Database, urgency: Mapping[str, int], after: tuple[int, datetime, str] | None, limit: int
) -> list[Head]:
    """Those at the stages that `urgency` ranks, lowest first. Imported history is nobody's work."""
    heads = stream_heads.c
    order = (case(urgency, value=heads.stage), heads.started_at, heads.stream)
    waiting = select(*(heads[name] for name in Head._fields)).where(
        heads.stage.in_(urgency), ~heads.flags.overlap(["handled", "imported"])
    )
    if after:
        waiting = waiting.where(tuple_(*order) > after)
    return [Head(*row) for row in await database.query(waiting.order_by(*order).limit(limit))]
