"""The state of a session: its live conversation, and what outlasts conversations."""

from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Literal

from projections import conversation
from projections.conversation import Conversation
from projections.events import Event, Recorded
from projections.events.custody import HoldLifted, HoldPlaced
from projections.events.desk import MarkedHandled
from projections.events.session import (
    ClientWrite,
    ConversationDeleted,
    ConversationStarted,
    FieldsSet,
    MessageReceived,
    SessionErased,
    TurnClosed,
    TurnCompleted,
    TurnFailed,
)
from projections.fold import Fold, Ref, Summary
from projections.requests import Requests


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
    requests: Requests = field(default_factory=Requests)
    handled: bool = False
    """An advisor has dealt with it, and nothing has been said since."""
    customer_id: str | None = None
    """The last that the live conversation named."""
    had_failure: bool = False
    imported: bool = False
    """Its first conversation was copied from another system."""
    had_live_write: bool = False
    model_calls: int = 0
    refs: frozenset[Ref] = frozenset()

    def is_live(self, number: int) -> bool:
        return self.live is not None and self.live.number == number


def evolve(session: Session, recorded: Recorded) -> Session:
    session = _remember_refs(session, recorded.event)
    if (requests := session.requests.after(recorded, session.conversations)) is not session.requests:
        session = replace(session, requests=requests)
    match event := recorded.event:
        case ConversationStarted():
            live = conversation.evolve(Conversation(event.conversation), recorded)
            session = replace(session, imported=session.imported or event.imported)
            return replace(
                _between(session, None), conversations=live.number, started_seq=recorded.seq, live=live
            )
        case ConversationDeleted():
            return replace(_between(session, "deleted"), active_at=recorded.recorded_at)
        case HoldPlaced() | HoldLifted():
            return replace(session, held=isinstance(event, HoldPlaced))
        case SessionErased():
            return replace(_between(session, "erased"), refs=frozenset())
        case MarkedHandled():
            return replace(session, handled=True)
    was_said = isinstance(event, MessageReceived) or (
        isinstance(event, FieldsSet | TurnCompleted) and event.reason
    )
    return replace(
        session,
        live=session.live and conversation.evolve(session.live, recorded),
        handled=session.handled and not was_said,
        active_at=recorded.recorded_at,
        had_live_write=session.had_live_write or _is_live_write(event),
        had_failure=session.had_failure or isinstance(event, TurnFailed),
        model_calls=session.model_calls + (len(event.attempts) if isinstance(event, TurnClosed) else 0),
    )


def summarise(session: Session) -> Summary:
    marks = {"failed": session.had_failure, "held": session.held, "handled": session.handled}
    # The advisors' queue passes over imported history, and must not pass over a caller who has come back.
    marks["imported"] = session.imported and not session.had_live_write
    flags = (session.ended, *(flag for flag, is_set in marks.items() if is_set))
    stage, reason = (session.live.stage, session.live.reason) if session.live else (None, None)
    return Summary(stage, reason, tuple(filter(None, flags)), session.refs)


SESSION_FOLD = Fold(Session(), evolve, summarise)


def _between(session: Session, ended: Literal["deleted", "erased"] | None) -> Session:
    """Nothing of one conversation is carried into the next."""
    return replace(session, live=None, ended=ended, handled=False, customer_id=None)


def _is_live_write(event: Event) -> bool:
    was_observed = isinstance(event, MessageReceived) and event.observed_at is not None
    return was_observed or isinstance(event, FieldsSet)


def _remember_refs(session: Session, event: Event) -> Session:
    if not isinstance(event, ClientWrite) or event.sealed is None:
        return session
    refs: set[Ref] = set()
    if event.sealed.claim_ref:
        refs.add(("claim", event.sealed.claim_ref))
    if event.sealed.customer_id:
        refs.add(("customer", event.sealed.customer_id))
        session = replace(session, customer_id=event.sealed.customer_id)
    return session if refs <= session.refs else replace(session, refs=session.refs | refs)
