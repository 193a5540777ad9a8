"""The state of a session: its live conversation, and what outlasts conversations."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Literal

from projections import conversation
from projections.conversation import Conversation
from projections.events import Event, Recorded
from projections.events.custody import ErasureOrdered, HoldLifted, HoldPlaced
from projections.events.session import (
    ClientWrite,
    ConversationDeleted,
    ConversationStarted,
    MessageReceived,
    SessionErased,
    TurnClosed,
    TurnCompleted,
    TurnFailed,
)
from projections.fold import Fold, Ref, Summary


@dataclass(frozen=True, slots=True)
class Request:
    """A write that came with an idempotency key."""

    type: str
    conversation: int
    seq: int
    fingerprint: str | None
    """None once erased."""
    result_seq: int | None
    """The event that holds its answer. None for a turn that is open, or failed."""
    observed_at: datetime | None = None
    stale: bool = False


@dataclass(frozen=True, slots=True)
class Session:
    conversations: int = 0
    started_seq: int = 0
    """Where the last conversation began."""
    live: Conversation | None = None
    ended: Literal["deleted", "erased"] | None = None
    """Why no conversation is live."""
    held: bool = False
    """A legal hold blocks erasure. It outlasts conversations."""
    active_at: datetime | None = None
    """The last write to a conversation. A hold does not make a session younger."""
    requests: Mapping[str, Request] = field(default_factory=dict)
    open_request: str | None = None
    had_failure: bool = False
    model_calls: int = 0
    refs: frozenset[Ref] = frozenset()

    def is_live(self, number: int) -> bool:
        return self.live is not None and self.live.number == number


def evolve(session: Session, recorded: Recorded) -> Session:
    session = _remember_refs(_remember_request(session, recorded), recorded.event)
    match event := recorded.event:
        case ConversationStarted():
            live = Conversation(event.conversation)
            return replace(
                session, conversations=live.number, started_seq=recorded.seq, live=live, ended=None
            )
        case ConversationDeleted():
            return replace(session, live=None, ended="deleted", active_at=recorded.recorded_at)
        case HoldPlaced() | HoldLifted():
            return replace(session, held=isinstance(event, HoldPlaced))
        case SessionErased():
            requests = {key: replace(request, fingerprint=None) for key, request in session.requests.items()}
            return replace(session, live=None, ended="erased", requests=requests, refs=frozenset())
    return replace(
        session,
        live=session.live and conversation.evolve(session.live, recorded),
        active_at=recorded.recorded_at,
        had_failure=session.had_failure or isinstance(event, TurnFailed),
        model_calls=session.model_calls + (len(event.attempts) if isinstance(event, TurnClosed) else 0),
    )


def summarise(session: Session) -> Summary:
    flags = (session.ended, "failed" if session.had_failure else None, "held" if session.held else None)
    stage, reason = (session.live.stage, session.live.reason) if session.live else (None, None)
    return Summary(stage, reason, tuple(filter(None, flags)), session.refs)


SESSION_FOLD = Fold(Session(), evolve, summarise)


def _remember_refs(session: Session, event: Event) -> Session:
    if not isinstance(event, ClientWrite) or event.sealed is None:
        return session
    refs: set[Ref] = set()
    if event.sealed.claim_ref:
        refs.add(("claim", event.sealed.claim_ref))
    if event.sealed.customer_id:
        refs.add(("customer", event.sealed.customer_id))
    return session if refs <= session.refs else replace(session, refs=session.refs | refs)


def _remember_request(session: Session, recorded: Recorded) -> Session:
    event = recorded.event
    if isinstance(event, TurnClosed) and (key := session.open_request):
        result_seq = recorded.seq if isinstance(event, TurnCompleted) else None
        request = replace(session.requests[key], result_seq=result_seq)
        return replace(session, requests={**session.requests, key: request}, open_request=None)
    if isinstance(event, ClientWrite) and (key := event.request_key):
        fingerprint = event.sealed.fingerprint if event.sealed else None
        request = Request(event.type, session.conversations, recorded.seq, fingerprint, recorded.seq)
        if isinstance(event, MessageReceived):
            request = replace(request, result_seq=None, observed_at=event.observed_at, stale=event.stale)
            session = replace(session, open_request=key)
        elif isinstance(event, ErasureOrdered):
            request = replace(request, result_seq=recorded.seq + 1)
        return replace(session, requests={**session.requests, key: request})
    return session
