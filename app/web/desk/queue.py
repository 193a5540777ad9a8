"""The queue's page, and the list of closed cases."""

import hashlib
import secrets
import time
from typing import Annotated

from fastapi import Query, Response

from app.api.wire import Named, SessionId
from app.services.desk.queue import Queue, read_backlog, read_closed, read_queue
from app.web.desk.waiting import Seconds, outdated
from app.web.routing import page_router
from app.web.visit import Advisor, TheVisit
from projections.text import storable

router = page_router()

_LOOK_EVERY = 0.5


@router.get("/ui/desk")
async def queue(
    _: Advisor,
    visit: TheVisit,
    cursor: str | None = None,
    closed: SessionId | None = None,
    conversation: Named = None,
) -> Response:
    """`closed` and `conversation` name the case that the advisor has just closed."""
    waiting, loads = await read_queue(visit.service, cursor), await read_backlog(visit.service)
    latest = (await read_closed(visit.service, session_id=closed)).items if closed else []
    return visit.render(
        "desk/parts/queue.html" if visit.is_from_script else "desk/queue.html",
        queue=waiting,
        cursor=cursor,
        version=_version(waiting),
        open_cases=sum(load.cases for load in loads.values()),
        injuries=loads["injury"].unheld,
        just_closed=next((each for each in latest if each.conversation == conversation), None),
        nonce=secrets.token_urlsafe(12),
    )


@router.get("/ui/desk/wait")
async def wait_for_queue(
    _: Advisor, visit: TheVisit, version: str, wait: Seconds = 0, cursor: str | None = None
) -> Response:
    """Any session may change the queue, so there is no one stream to wait for."""
    service, ends = visit.service, time.monotonic() + wait
    while _version(await read_queue(service, cursor)) == version:
        if time.monotonic() >= ends or service.watcher.is_closed:
            break
        await service.watcher.wait_any({}, _LOOK_EVERY)
    # Also at the time-out, since the waits that the page shows have grown.
    return outdated(True)


@router.get("/ui/desk/closed")
async def closed_cases(
    _: Advisor,
    visit: TheVisit,
    cursor: str | None = None,
    session: Annotated[str, Query(max_length=200)] = "",
) -> Response:
    cases = await read_closed(visit.service, cursor, session_id=storable(session).strip())
    return visit.render("desk/closed.html", queue=cases, cursor=cursor, sought=session)


def _version(queue: Queue) -> str:
    return hashlib.sha256(queue.model_dump_json().encode()).hexdigest()[:16]
