"""Finds sessions. The list holds nothing sealed."""

from datetime import datetime

from pydantic import Field

from app.errors import Code, Problem
from app.intake.stages import STAGES
from app.services.audit.positions import cursor_at, parse_bound, parse_cursor
from app.services.audit.views import View
from app.services.service import Service
from app.store.audit_queries import HeadFilter, newest_sessions
from projections.streams import id_of, session_stream
from projections.text import storable

FLAGS = ("deleted", "erased", "failed", "handled", "held", "imported")


class Search(View):
    """A session must match all that is given."""

    session_id: str | None = None
    stage: str | None = Field(None, examples=["0003"])
    reason: str | None = Field(None, examples=["injury"])
    """Why it came to its stage."""
    flag: str | None = Field(None, description=f"One of {', '.join(FLAGS)}.")
    since: str | None = None
    """Started on or after this day, or this instant with an offset."""
    until: str | None = None
    """Started on or before this day, or before this instant."""
    claim_ref: str | None = None
    customer_id: str | None = None
    cursor: str | None = None
    """The `next` of the page before."""
    limit: int = Field(50, ge=1, le=1000)


class ListedSession(View):
    session_id: str
    seq: int
    started_at: datetime
    updated_at: datetime
    stage_code: str | None
    """Null when no conversation is live."""
    reason: str | None
    flags: list[str]


class SessionPage(View):
    items: list[ListedSession]
    next: str | None


async def list_sessions(service: Service, search: Search) -> SessionPage:
    """Newest first, by their start."""
    after = parse_cursor(search.cursor) if search.cursor else None
    heads = await newest_sessions(service.log.database, _filter(service, search), after, search.limit + 1)
    page = heads[: search.limit]
    items = [
        ListedSession(
            session_id=id_of(head.stream),
            seq=head.seq,
            started_at=service.local(head.started_at),
            updated_at=service.local(head.updated_at),
            stage_code=head.stage,
            reason=head.reason,
            flags=head.flags,
        )
        for head in page
    ]
    following = cursor_at(page[-1].started_at, page[-1].stream) if len(heads) > len(page) else None
    return SessionPage(items=items, next=following)


def _filter(service: Service, search: Search) -> HeadFilter:
    # A blank filter, as an empty box of a form sends it, is no filter.
    given = {name: storable(text) for name, text in search if isinstance(text, str) and text}
    # A slip must not read as "there is no such session".
    for name, known in (("stage", tuple(STAGES)), ("flag", FLAGS)):
        if name in given and given[name] not in known:
            raise Problem(Code.INVALID_REQUEST, f"{name}: expected one of {', '.join(known)}.")
    refs = {"claim": given.get("claim_ref"), "customer": given.get("customer_id")}
    zone = service.settings.timezone
    return HeadFilter(
        stream=session_stream(given["session_id"].strip()) if "session_id" in given else None,
        stage=given.get("stage"),
        reason=given.get("reason"),
        flag=given.get("flag"),
        refs=tuple(service.log.keys.digest(kind, ref) for kind, ref in refs.items() if ref),
        since=parse_bound("since", given["since"], zone, is_end=False) if "since" in given else None,
        until=parse_bound("until", given["until"], zone, is_end=True) if "until" in given else None,
    )
