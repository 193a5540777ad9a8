"""The state of one conversation, as a fold of its events."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Literal

from projections.events import Recorded
from projections.events.session import (
    ClientEvent,
    ConversationStarted,
    FieldsSet,
    FieldValue,
    Fill,
    MessageReceived,
    Question,
    Status,
    TurnClosed,
    TurnCompleted,
    TurnFailed,
)
from projections.prompt import Line, line_of

ABANDONED = "turn_abandoned"


@dataclass(frozen=True, slots=True)
class Message:
    seq: int
    role: Literal["caller", "assistant"]
    text: str | None
    """None when masked."""
    recorded_at: datetime
    run: str | None = None
    observed_at: datetime | None = None
    client_event: ClientEvent | None = None
    stale: bool = False
    line: Line | None = None
    first_sent: int | None = None
    """For a retry, the seq at which the message first came."""

    @property
    def heard_at(self) -> datetime:
        """The clock for wording. Only `observed_at` may be the baseline of a relative time."""
        return self.observed_at or self.recorded_at

    @property
    def said_at(self) -> int:
        return self.first_sent or self.seq


@dataclass(frozen=True, slots=True)
class Conversation:
    number: int
    stage: str = "1001"
    reason: str | None = None
    """Why it came to this stage."""
    previous_stage: str = "1001"
    channel: str | None = None
    fields: Mapping[str, Fill] = field(default_factory=dict)
    changed_at: Mapping[str, int] = field(default_factory=dict)
    """The seq of each field's last change."""
    restated_at: Mapping[str, int] = field(default_factory=dict)
    messages: tuple[Message, ...] = ()
    last_reply: Message | None = None
    question: Question | None = None
    turn: Message | None = None
    """The caller's message whose turn is open."""
    runs_since_reply: tuple[str, ...] = ()
    """The run of the last reply, and those that failed after it."""
    failures: int = 0
    """Failed turns in a row."""
    repeats: tuple[ClientEvent | None, int] = (None, 0)
    """The client event that the last closed turns carried, and how many in a row did."""
    imported: bool = False

    def status(self, key: str) -> Status:
        return self.fields[key].status if key in self.fields else "unknown"

    def confirmed(self, key: str) -> FieldValue | None:
        return self.fields[key].value if self.status(key) == "confirmed" else None

    def written_after(self, key: str, seq: int) -> bool:
        return max(self.changed_at.get(key, 0), self.restated_at.get(key, 0)) > seq

    def with_fills(self, fills: tuple[Fill, ...], seq: int) -> "Conversation":
        if not fills:
            return self
        return replace(
            self,
            fields={**self.fields, **{fill.key: fill for fill in fills}},
            changed_at={**self.changed_at, **{fill.key: seq for fill in fills}},
        )

    def in_a_row(self, client_event: ClientEvent | None) -> int:
        """How long the run of this client event is, if the open turn carries it too."""
        return self.repeats[1] + 1 if self.repeats[0] == client_event else 1


def evolve(conversation: Conversation, recorded: Recorded) -> Conversation:
    match event := recorded.event:
        case ConversationStarted():
            return replace(conversation, imported=event.imported)
        case MessageReceived():
            return _heard(conversation, recorded, event)
        case TurnCompleted(unanswered=True):
            return _moved(_closed(conversation, recorded, event), event)
        case TurnCompleted():
            closed = replace(_closed(conversation, recorded, event), failures=0)
            return _replied(_moved(closed, event), recorded, event, event.run, event.question)
        case TurnFailed():
            return replace(
                _closed(conversation, recorded, event),
                failures=conversation.failures + (event.failure != ABANDONED),
                runs_since_reply=(*conversation.runs_since_reply, event.run),
            )
        case FieldsSet():
            filled = conversation.with_fills(fills_of(event), recorded.seq)
            if event.restated:
                restated_at = {**filled.restated_at, **dict.fromkeys(event.restated, recorded.seq)}
                filled = replace(filled, restated_at=restated_at)
            if event.stage == conversation.stage:
                return filled
            return _replied(_moved(filled, event), recorded, event, None, None)
    return conversation


def fills_of(event: TurnClosed | FieldsSet) -> tuple[Fill, ...]:
    """The event's fills, with their sealed values put back unless it is masked."""
    values = event.sealed.values if event.sealed else {}
    return tuple(
        fill.model_copy(update={"value": values[fill.key]}) if fill.key in values else fill
        for fill in event.fills
    )


def _heard(conversation: Conversation, recorded: Recorded, event: MessageReceived) -> Conversation:
    message = Message(
        recorded.seq,
        "caller",
        event.sealed.text if event.sealed else None,
        recorded.recorded_at,
        event.run,
        event.observed_at,
        event.client_event,
        event.stale,
        line_of(event),
    )
    earlier = conversation.messages
    if event.retry_of is not None:
        # The caller said it once, however often the client sent it.
        first_sent = next((other.said_at for other in earlier if other.seq == event.retry_of), None)
        message = replace(message, first_sent=first_sent)
        earlier = tuple(other for other in earlier if other.seq != event.retry_of)
    return replace(
        conversation,
        messages=(*earlier, message),
        turn=message,
        channel=conversation.channel or event.channel,
    )


def _closed(conversation: Conversation, recorded: Recorded, event: TurnClosed) -> Conversation:
    client_event = conversation.turn.client_event if conversation.turn else None
    return replace(
        conversation.with_fills(fills_of(event), recorded.seq),
        turn=None,
        repeats=(client_event, conversation.in_a_row(client_event)),
    )


def _moved(conversation: Conversation, event: TurnCompleted | FieldsSet) -> Conversation:
    if event.stage == conversation.stage:
        return conversation
    return replace(conversation, stage=event.stage, reason=event.reason, previous_stage=conversation.stage)


def _replied(
    conversation: Conversation,
    recorded: Recorded,
    event: TurnCompleted | FieldsSet,
    run: str | None,
    question: Question | None,
) -> Conversation:
    text = event.sealed.reply if event.sealed else None
    reply = Message(recorded.seq, "assistant", text, recorded.recorded_at, run, line=line_of(event))
    return replace(
        conversation,
        messages=(*conversation.messages, reply),
        last_reply=reply,
        question=question,
        runs_since_reply=(run,) if run else (),
    )
