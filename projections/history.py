"""Opens a stream for an auditor: every event is shown as far as it can be, however damaged the log is."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from projections.chain import BrokenChain
from projections.codec import DataKeys, Decoder
from projections.envelope import Envelope
from projections.events import Event, Recorded, UnknownEvent
from projections.events.session import ConversationStarted, SessionErased

Content = Literal["none", "revealed", "masked", "erased", "unreadable"]
"""What became of an event's sealed part. Unreadable: it, or its key, is damaged or missing."""


class Unreadable(Event):
    """Stands in for a stored event that this release cannot parse. Folds pass over it."""

    type = "unreadable"


@dataclass(frozen=True, slots=True)
class Entry:
    envelope: Envelope
    recorded: Recorded
    content: Content
    conversation: int
    """The last one started by then."""

    @property
    def seq(self) -> int:
        return self.envelope.seq

    @property
    def event(self) -> Event:
        return self.recorded.event


def open_history(
    envelopes: Sequence[Envelope], keys: DataKeys | None, *, kept: Collection[int]
) -> Iterator[Entry]:
    """With no keys it is masked. `kept` are the seqs whose data keys still exist, open or not."""
    erased_at = max((each.seq for each in envelopes if each.type == SessionErased.type), default=0)
    key_seq = conversation = 0
    for envelope in envelopes:
        if envelope.key_commitment is not None:
            key_seq = envelope.seq
        recorded = _decoded(envelope, keys.get(key_seq) if keys else None)
        content: Content
        if envelope.sealed is None:
            content = "none"
        elif recorded.event.sealed is not None:
            content = "revealed"
        elif key_seq not in kept:
            content = "erased" if envelope.seq < erased_at else "unreadable"
        else:
            content = "masked" if keys is None else "unreadable"
        if isinstance(recorded.event, ConversationStarted):
            conversation = recorded.event.conversation
        yield Entry(envelope, recorded, content, conversation)


def _decoded(envelope: Envelope, key: bytes | None) -> Recorded:
    for attempt in (key, None) if key else (None,):
        try:
            return next(Decoder({envelope.seq: attempt} if attempt else {}, attempt).decode([envelope]))
        except (BrokenChain, UnknownEvent, ValueError, TypeError):
            continue
    return Recorded(envelope.seq, envelope.recorded_at, envelope.actor, Unreadable())
