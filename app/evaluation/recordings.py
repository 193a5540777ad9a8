"""What clients did, recovered from a session's events."""

from collections.abc import Sequence

from projections.conversation import ABANDONED, Conversation, fills_of
from projections.events import Recorded
from projections.events.session import FieldsSet, Fill, MessageReceived, SessionErased, TurnClosed


def closings(events: Sequence[Recorded]) -> dict[int, TurnClosed]:
    """How each message's turn ended, by the message's seq. An open or abandoned turn has no ending."""
    seqs = {one.event.run: one.seq for one in events if isinstance(one.event, MessageReceived)}
    return {
        seqs[event.run]: event
        for one in events
        if isinstance(event := one.event, TurnClosed) and event.failure != ABANDONED and event.run in seqs
    }


def last_unreadable(events: Sequence[Recorded]) -> int:
    """The seq up to which content has been erased, or 0."""
    return max(
        (
            one.seq
            for one in events
            if isinstance(one.event, SessionErased)
            or (isinstance(one.event, MessageReceived) and one.event.sealed is None)
        ),
        default=0,
    )


def turn_start(events: Sequence[Recorded], seq: int) -> int:
    """The seq itself, or the start of the turn that it falls in."""
    for earlier in reversed([one for one in events if one.seq < seq]):
        if isinstance(earlier.event, MessageReceived | TurnClosed):
            return earlier.seq if isinstance(earlier.event, MessageReceived) else seq
    return seq


def values_set(event: FieldsSet, after: Conversation) -> list[Fill]:
    """All that the client sent. The event only names the keys that already had their value."""
    restated = (
        after.fields.get(key) or Fill(key=key, status="unknown", source="set_info") for key in event.restated
    )
    as_set = {"source": "set_info", "evidence": None}
    sent = (fill for fill in fills_of(event) if fill.source != "derived")
    return [*sent, *(fill.model_copy(update=as_set) for fill in restated)]
