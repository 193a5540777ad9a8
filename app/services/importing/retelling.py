"""Turns another system's messages into this log's events. Pure: it calls no model."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from app.backends.fastgpt.variables import changes_in
from app.backends.fastgpt.words import split_stage
from app.backends.outcome import split_values
from app.intake import handoffs
from app.intake.fields import ACCIDENT_TIME, INJURY
from app.intake.fills import fills_for, is_injury
from app.intake.hearing import hear, open_message
from app.intake.stages import INJURED, STAGES
from app.intake.utterance import LONGEST_TEXT, Utterance
from app.services.importing.chats import Role, Said
from app.services.runs import new_run
from projections.conversation import Conversation, evolve
from projections.events import Event, Recorded
from projections.events.session import ConversationStarted, Evidence, Fill, TurnCompleted, TurnWords

PROVIDER = "import"


def as_logged(said: Said) -> tuple[Role, str]:
    """The message as a fold gives it back, by which a later export is matched."""
    if said.role == "caller":
        words = Utterance(said.text).received("", None).sealed
        return said.role, words.text if words else ""
    code, text = split_stage(said.text)
    return said.role, text if code is None or code in STAGES else said.text


class Retelling:
    def __init__(self, conversation: Conversation | None, seq: int, now: datetime) -> None:
        self.events: list[Event] = []
        self.notes: list[str] = []
        self.unanchored_times = 0
        """The relative times that have no reliable baseline."""
        self.conversation = conversation or Conversation(1)
        self._seq = seq
        self._now = now
        if conversation is None:
            self._record(ConversationStarted(conversation=1, imported=True))

    def tell(self, messages: Sequence[Said]) -> None:
        for said in messages:
            if said.role == "assistant":
                self._close(said)
                continue
            if self.conversation.turn:
                self._close(None)
            self._record(Utterance(said.text).received(new_run(), None, time_stamp=said.time_stamp))
        if self.conversation.turn:
            self._close(None)

    def _record(self, event: Event) -> None:
        self.events.append(event)
        self._seq += 1
        self.conversation = evolve(self.conversation, Recorded(self._seq, self._now, PROVIDER, event))

    def _close(self, reply: Said | None) -> None:
        before = self.conversation
        fills = {fill.key: fill for fill in self._heard()}
        named = None
        if reply:
            changes = changes_in(reply.variables, {}, "import", self._now)
            self.notes += (f"a variable is left out ({fault.message})" for fault in changes.violations)
            named = split_stage(reply.text)[0] or changes.stage
            for key, fill in changes.fills.items():
                held = fills.get(key) or before.fields.get(key)
                if offered := _in_place_of(held, fill):
                    fills[key] = offered
        if is_injury(before.fields.get(INJURY)):
            fills.pop(INJURY, None)
        stage, reason = self._move(named, is_injury(fills.get(INJURY)))
        clear, values = split_values(tuple(fills.values()))
        self._record(
            TurnCompleted(
                run=(before.turn and before.turn.run) or new_run(),
                fills=clear,
                stage=stage,
                reason=reason if stage != before.stage else None,
                provider=PROVIDER,
                unanswered=reply is None,
                sealed=TurnWords(reply=as_logged(reply)[1] if reply else "", values=values),
            )
        )

    def _heard(self) -> tuple[Fill, ...]:
        """What the reader finds in the open message. It never knows which question that answered."""
        if (turn := self.conversation.turn) is None:
            return ()
        if len(turn.text or "") > LONGEST_TEXT:
            self.notes.append(f"only the first {LONGEST_TEXT} characters of a message were read for facts")
        conversation = replace(self.conversation, turn=replace(turn, text=(turn.text or "")[:LONGEST_TEXT]))
        reading = hear(conversation)
        fills, time = fills_for(conversation, reading, None), reading.time
        is_unanchored = time and time.relative and time.interval
        if not (time and is_unanchored) or conversation.status(ACCIDENT_TIME) != "unknown":
            return fills
        self.unanchored_times += 1
        said = Evidence(seq=open_message(conversation).seq, span=time.span)
        flag = Fill(key=ACCIDENT_TIME, status="unknown", source="reader", evidence=said, doubt="no_baseline")
        return (*fills, flag)

    def _move(self, named: str | None, is_hurt: bool) -> tuple[str, str]:
        stage = self.conversation.stage
        if is_hurt or INJURED in (stage, named):
            return INJURED, handoffs.INJURY.reason
        if named is not None and named not in STAGES:
            self.notes.append("a reply names a stage that does not exist, so the stage stayed")
        return named if named in STAGES else stage, "imported"


def _in_place_of(held: Fill | None, fill: Fill) -> Fill | None:
    """A variable's value, if it is news. It hides no injury, and a time rests on another system's clock."""
    if is_injury(held) or (held and held.status == "confirmed" and held.value == fill.value):
        return None
    if fill.key != ACCIDENT_TIME:
        return fill
    if held and (held.status == "confirmed" or held.value == fill.value):
        return None
    return fill.model_copy(update={"status": "candidate", "doubt": "no_baseline"})
