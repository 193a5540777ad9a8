"""What other systems are told of an event.

Only clear data is read, so the same notices are found again when the keys are gone.
"""

from collections.abc import Iterator, Sequence

from projections.case import FINISHED, is_final
from projections.conversation import Conversation
from projections.events import Recorded
from projections.events.desk import CaseEvent
from projections.events.session import TurnClosed, TurnCompleted
from projections.fold import Notice, NoticeType

_SETTLED = ("confirmed", "unavailable")


def notices_of(
    before: Sequence[Conversation], recorded: Recorded, after: Sequence[Conversation]
) -> Iterator[Notice]:
    """`before` and `after` are all of a session's conversations. One that has just started has no news."""
    for old, new in zip(before, after, strict=False):
        for kind in _news(old, recorded, new) if old is not new else ():
            yield Notice(kind, recorded.seq, new.number, new.flow, new.stage, new.reason, new.imported)


def _news(old: Conversation, recorded: Recorded, new: Conversation) -> Iterator[NoticeType]:
    event = recorded.event
    # An advisor who hands back to a finished report has not finished another.
    is_back = isinstance(event, CaseEvent) and old.resume_stage == FINISHED
    arrived = new.stage != old.stage and is_final(new.stage) and not is_back
    if isinstance(event, TurnCompleted) and event.provider == "import":
        if arrived:
            yield "claim.imported"
        return
    if is_final(old.stage) and (_was_added_to(old, recorded) or _has_new_value(old, new, recorded.seq)):
        yield "claim.changed"
    if arrived:
        yield "claim.finished" if new.stage == FINISHED else "claim.handed_off"
    if new.case.closed_at and not old.case.closed_at:
        yield "case.closed"
    if new.ended and new.ended != old.ended:
        yield "claim.erased" if new.ended == "erased" else "claim.deleted"


def _was_added_to(old: Conversation, recorded: Recorded) -> bool:
    """Words may correct a claim before any field changes. They are told with whatever their turn changed."""
    turn = old.turn if isinstance(recorded.event, TurnClosed) else None
    return turn is not None and turn.client_event in (None, "photo_taken")


def _has_new_value(old: Conversation, new: Conversation, seq: int) -> bool:
    written = (key for key, at in new.changed_at.items() if at == seq)
    return any(old.status(key) in _SETTLED or new.status(key) in _SETTLED for key in written)
