"""A session's events as they are stored, and the record of who has seen their content."""

from collections.abc import Sequence
from typing import Any

from app.services.audit.dossier import Dossier, damage_in, open_dossier
from app.services.audit.drafting import drafting_steps
from app.services.audit.history import read_entries
from app.services.audit.positions import parse_seq_cursor
from app.services.audit.views import Damage, Scope, View, Written
from app.services.service import Service
from projections.events.access import ContentRevealed
from projections.history import Entry, Withheld
from projections.streams import access_stream, session_stream


class StoredEvent(Written):
    type: str
    version: int
    conversation: int
    data: dict[str, Any]
    """The part that is stored in the clear."""
    sealed: dict[str, Any] | None
    withheld: Withheld | None
    hash: str


class EventPage(Scope):
    items: list[StoredEvent]
    next: str | None
    drafts: list[StoredEvent]
    """On the last page, the events of the advisors' stream, which has seqs of its own."""


class Access(Written):
    what: str
    """Which read: `events`, `state`, `export` and so on."""


class AccessPage(View):
    session_id: str
    damage: Damage | None
    items: list[Access]
    next: str | None


async def list_events(
    service: Service,
    session_id: str,
    *,
    conversation: int | None = None,
    cursor: str | None = None,
    limit: int | None = None,
    reveal_to: str | None = None,
) -> EventPage:
    """Oldest first, of every conversation unless one is named."""
    async with open_dossier(service, session_id, "events", reveal_to) as dossier:
        page, following = _page([step.entry for step in dossier.conversation(conversation)], cursor, limit)
        items = [_stored(dossier, entry, dossier.steps[entry.seq].after.number) for entry in page]
        drafts = None if following else await dossier.drafts()
        of_drafts = (
            [_stored(drafts, step.entry, number) for step, number in drafting_steps(drafts, conversation)]
            if drafts
            else []
        )
        return EventPage(**dossier.scope, items=items, next=following, drafts=of_drafts)


def _stored(dossier: Dossier, entry: Entry, conversation: int) -> StoredEvent:
    return StoredEvent(
        **dict(dossier.written(entry.seq)),
        type=entry.envelope.type,
        version=entry.envelope.version,
        conversation=conversation,
        data=entry.envelope.data,
        sealed=entry.sealed,
        withheld=entry.withheld,
        hash=entry.envelope.hash.hex(),
    )


async def list_accesses(
    service: Service,
    session_id: str,
    *,
    cursor: str | None = None,
    limit: int | None = None,
    is_known: bool = False,
) -> AccessPage:
    """Oldest first. A session that `is_known` to exist is not read again to find that out."""
    stream = access_stream(session_id)
    entries = await read_entries(service, stream, reveal=False, may_be_empty=True)
    if not entries and not is_known:
        # Nobody has looked, or there is no such session.
        await read_entries(service, session_stream(session_id), reveal=False)
    page, following = _page(entries, cursor, limit)
    items = [
        Access(
            seq=entry.seq,
            recorded_at=service.local(entry.recorded.recorded_at),
            actor=entry.recorded.actor,
            what=entry.event.what if isinstance(entry.event, ContentRevealed) else entry.envelope.type,
        )
        for entry in page
    ]
    damage = damage_in(service, stream, entries)
    return AccessPage(session_id=session_id, damage=damage, items=items, next=following)


def _page(entries: Sequence[Entry], cursor: str | None, limit: int | None) -> tuple[list[Entry], str | None]:
    after = parse_seq_cursor(cursor)
    rest = [entry for entry in entries if entry.seq > after]
    page = rest[:limit]
    return page, str(page[-1].seq) if len(page) < len(rest) else None
