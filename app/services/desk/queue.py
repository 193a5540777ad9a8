"""The sessions that wait for an advisor: injuries, then other hand-offs, then finished reports."""

from datetime import datetime

from app.errors import Code, Problem
from app.intake.stages import FINISHED, INJURED, STAGES
from app.services.audit.positions import cursor_at, parse_cursor
from app.services.audit.views import View
from app.services.limits import require_room
from app.services.runs import Idempotency, Write, commit
from app.services.service import Service
from app.store.log import Snapshot
from app.store.queue import unhandled_sessions
from projections.events import Event
from projections.events.desk import MarkedHandled
from projections.events.session import ClientWords
from projections.session import Session
from projections.signing import Receipt
from projections.streams import id_of

_URGENCY = {code: 1 for code, stage in STAGES.items() if stage.is_final} | {INJURED: 0, FINISHED: 2}


class Waiting(View):
    session_id: str
    stage_code: str
    reason: str | None
    injury: bool
    started_at: datetime
    updated_at: datetime


class Queue(View):
    items: list[Waiting]
    next: str | None


async def read_queue(service: Service, cursor: str | None = None, limit: int = 100) -> Queue:
    """Within each kind, whoever called first comes first."""
    after = None
    if cursor:
        started_at, place = parse_cursor(cursor)
        stage, _, stream = place.partition(":")
        after = (_URGENCY.get(stage, 0), started_at, stream)
    heads = await unhandled_sessions(service.log.database, _URGENCY, after, limit + 1)
    page = heads[:limit]
    items = [
        Waiting(
            session_id=id_of(head.stream),
            stage_code=str(head.stage),
            reason=head.reason,
            injury=head.stage == INJURED,
            started_at=service.local(head.started_at),
            updated_at=service.local(head.updated_at),
        )
        for head in page
    ]
    has_more = len(heads) > limit
    return Queue(
        items=items,
        next=cursor_at(page[-1].started_at, f"{page[-1].stage}:{page[-1].stream}") if has_more else None,
    )


async def mark_handled(service: Service, write: Write) -> Receipt:
    once = Idempotency(service.log, write, MarkedHandled, {})

    def plan(snapshot: Snapshot[Session]) -> list[Event]:
        if once.earlier(snapshot.state):
            return []
        if snapshot.state.live is None:
            raise Problem(Code.NOT_FOUND, f"The session {write.session_id} has no live conversation.")
        events: list[Event] = [MarkedHandled(request_key=once.key, sealed=ClientWords(**once.client_words()))]
        require_room(service.settings, snapshot, events)
        return events

    snapshot, events = await commit(service.log, await service.session(write.session_id), write.actor, plan)
    return (await once.answer(snapshot, events, MarkedHandled)).receipt
