"""A conversation held in memory, through the same backend and the same fold as a live one."""

from collections.abc import Callable, Sequence
from datetime import datetime

from app.backends.backend import Backend
from app.backends.outcome import split_values
from app.intake import handoffs
from app.intake.fills import is_injury
from app.intake.utterance import Utterance
from app.intake.wording import Wording
from projections.conversation import Conversation, evolve
from projections.events import Event, Recorded
from projections.events.session import (
    ConversationStarted,
    FieldsSet,
    Fill,
    MessageReceived,
    SetWords,
    TurnCompleted,
    TurnFailed,
)


class Offline:
    def __init__(self, backend: Backend) -> None:
        self.backend = backend
        self.conversation = Conversation(1)
        self.events: list[Recorded] = []

    def record(self, event: Event, at: datetime) -> None:
        if not self.events and not isinstance(event, ConversationStarted):
            self.record(ConversationStarted(conversation=1), at)
        self.events.append(Recorded(len(self.events) + 1, at, "offline", event))
        self.conversation = evolve(self.conversation, self.events[-1])

    async def say(self, utterance: Utterance, at: datetime) -> TurnCompleted | TurnFailed:
        return await self.play(utterance.received(f"run{len(self.events)}", at), at)

    async def play(
        self, message: MessageReceived, at: datetime, meanwhile: Callable[[], None] = lambda: None
    ) -> TurnCompleted | TurnFailed:
        """`meanwhile` may record what another client writes while the turn runs."""
        self.record(message, at)
        turn = self.backend.open("offline", self.conversation)
        if turn.needs_model:
            await turn.consult()
        meanwhile()
        event = turn.outcome(self.conversation).event
        self.record(event, at)
        return event


def fields_set(conversation: Conversation, fills: Sequence[Fill], wording: Wording) -> FieldsSet:
    """What `set_info` records, without its client's words."""
    restated = tuple(
        fill.key
        for fill in fills
        if (conversation.status(fill.key), conversation.confirmed(fill.key)) == (fill.status, fill.value)
    )
    changes, private = split_values(tuple(fill for fill in fills if fill.key not in restated))
    stage, reason, reply = conversation.stage, None, ""
    if any(map(is_injury, fills)) and stage != handoffs.INJURY.to:
        stage, reason, _ = handoffs.INJURY
        reply = wording.arrival(stage, reason)
    words = SetWords(values=private, reply=reply)
    return FieldsSet(fills=changes, restated=restated, stage=stage, reason=reason, sealed=words)
