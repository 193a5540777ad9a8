"""The list of sessions."""

from typing import Annotated

from fastapi import Query, Response

from app.intake.stages import STAGES
from app.services.audit.sessions import FLAGS, Search, list_sessions
from app.web.routing import page_router
from app.web.strings import catalogue
from app.web.visit import Auditor, TheVisit

router = page_router()


class Filters(Search):
    q: str = ""
    """A session id or a claim reference."""


@router.get("/ui/sessions")
async def sessions(filters: Annotated[Filters, Query()], _: Auditor, visit: TheVisit) -> Response:
    wanted = filters.q.strip()
    page = await list_sessions(visit.service, filters.model_copy(update={"claim_ref": wanted}))
    items = page.items
    if wanted and not filters.cursor:
        by_id = await list_sessions(visit.service, filters.model_copy(update={"session_id": wanted}))
        items = by_id.items + [item for item in items if item not in by_id.items]
    return visit.render(
        "sessions.html",
        filters=filters,
        is_filtered=any(filters.model_dump(exclude={"limit"}).values()),
        items=items,
        cursor=page.next,
        stages=STAGES,
        reasons=[key.removeprefix("handoff.") for key in catalogue() if key.startswith("handoff.")],
        flags=FLAGS,
    )
