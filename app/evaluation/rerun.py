"""Plays a session's recorded writes again, in memory, beside what was recorded.

Each event keeps its seq, so evidence, retries and "what was written meanwhile" mean what they meant.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from app.backends.backend import Turn
from app.backends.direct import fields_set
from app.backends.secrecy import concealed
from app.errors import Code, Problem
from app.evaluation.case import Subject
from app.evaluation.differences import Difference, differences
from app.evaluation.recorded_model import NeverRecorded, model_of
from app.evaluation.recordings import closings, last_unreadable, turn_start, values_set
from app.intake.flow import Flow
from app.intake.redaction import for_model
from projections.conversation import Conversation
from projections.events import Event, Recorded
from projections.events.session import FieldsSet, MessageReceived, TurnClosed, TurnCompleted
from projections.session import Session, evolve


@dataclass(frozen=True, slots=True)
class Moment:
    """The state after one message's turn, or one set."""

    seq: int
    kind: str
    """`message`, `retry`, `set`, or a client event."""
    recorded_stage: str
    rerun_stage: str
    differences: tuple[Difference, ...]
    """Those that are new here."""
    never_recorded: str | None = None
    """The purpose of a call that today's rules needed. The turn went on without it."""
    text: str | None = None
    recorded_reply: str | None = None
    rerun_reply: str | None = None


async def rerun(
    events: Sequence[Recorded], subject: Subject, *, start: int = 1, recorded_outputs: bool, reveal: bool
) -> list[Moment]:
    """`events` hold their sealed content. Without `reveal`, the result holds none of it."""
    if start > events[-1].seq:
        raise Problem(Code.INVALID_REQUEST, f"The session's last event is seq {events[-1].seq}.")
    player = _Player(events, subject, recorded_outputs, reveal)
    first = max(turn_start(events, start), last_unreadable(events) + 1)
    for recorded in events:
        await player.take(recorded, is_played=recorded.seq >= first)
    if not player.moments:
        detail = f"From seq {start} on there is no answered message and no set, or they have been erased."
        raise Problem(Code.INVALID_REQUEST, detail)
    return player.moments


@dataclass(slots=True)
class _OpenTurn:
    seq: int
    message: MessageReceived
    turn: Turn | None = None
    """None for a retry of a message that the rerun has answered: its client would get that answer."""
    never_recorded: str | None = None


class _Player:
    def __init__(
        self, events: Sequence[Recorded], subject: Subject, recorded_outputs: bool, reveal: bool
    ) -> None:
        self.moments: list[Moment] = []
        self._closings = closings(events)
        self._subject = subject
        self._recorded_outputs = recorded_outputs
        self._reveal = reveal
        self._then = self._now = Session()
        self._open: _OpenTurn | None = None
        self._answered: set[int] = set()
        self._standing: set[Difference] = set()

    @property
    def _flow(self) -> Flow:
        return self._subject.flows.named(_live(self._then).flow)

    async def take(self, recorded: Recorded, is_played: bool) -> None:
        self._then = evolve(self._then, recorded)
        match event := recorded.event:
            case MessageReceived() if is_played and event.sealed and recorded.seq in self._closings:
                await self._open_turn(recorded, event)
            case TurnClosed() if self._open:
                self._close_turn(recorded, event, self._open)
            case FieldsSet() if is_played:
                fills = [
                    fill for fill in values_set(event, _live(self._then)) if fill.key in self._flow.fields
                ]
                self._append(recorded, fields_set(self._flow, _live(self._now), fills))
                self.moments.append(self._moment(recorded.seq, "set"))
            case _:
                self._append(recorded, event)

    async def _open_turn(self, recorded: Recorded, message: MessageReceived) -> None:
        opened = self._open = _OpenTurn(recorded.seq, message)
        if message.retry_of in self._answered:
            return
        heard = concealed(self._as_heard_today(message), _live(self._now), self._flow, recorded.recorded_at)
        self._append(recorded, heard)
        if (stage := _live(self._now).stage) not in self._flow.stages:
            raise Problem(Code.INVALID_REQUEST, f"Today's flow has no stage {stage}. Rerun from the start.")
        backend = self._subject.backend
        if self._recorded_outputs:
            backend = replace(backend, model=model_of(self._closings[recorded.seq]))
        opened.turn = backend.open("rerun", _live(self._now), self._flow)
        try:
            if opened.turn.needs_model:
                await opened.turn.consult()
        except NeverRecorded as call:
            opened.never_recorded = str(call)

    def _as_heard_today(self, message: MessageReceived) -> MessageReceived:
        observed_at, words = message.observed_at, message.sealed
        local = observed_at and observed_at.astimezone(self._subject.settings.timezone)
        # The log keeps an offset, and only a zone knows where summer time began.
        if observed_at and local and local.utcoffset() == observed_at.utcoffset():
            observed_at = local
        words = words and words.model_copy(update={"model_text": for_model(words.text)})
        return message.model_copy(update={"observed_at": observed_at, "sealed": words})

    def _close_turn(self, recorded: Recorded, was: TurnClosed, opened: _OpenTurn) -> None:
        self._open, message = None, opened.message
        now = opened.turn.outcome(_live(self._now)).event if opened.turn else None
        if now:
            self._append(recorded, now)
        if now is None or isinstance(now, TurnCompleted):
            self._answered.add(opened.seq)
        ends = _ending(was), _ending(now)
        kind = "retry" if message.retry_of else message.client_event or "message"
        moment = self._moment(opened.seq, kind, *([Difference("turn", *ends)] if ends[0] != ends[1] else []))
        if self._reveal and message.sealed:
            then, today = (side.sealed.reply if side and side.sealed else None for side in (was, now))
            moment = replace(moment, text=message.sealed.text, recorded_reply=then, rerun_reply=today)
        self.moments.append(replace(moment, never_recorded=opened.never_recorded))

    def _append(self, recorded: Recorded, event: Event) -> None:
        self._now = evolve(self._now, replace(recorded, event=event))

    def _moment(self, seq: int, kind: str, *more: Difference) -> Moment:
        then, now = _live(self._then), _live(self._now)
        exact = list(differences(self._flow, then, now, reveal=True))
        pairs = zip(exact, differences(self._flow, then, now, self._reveal), strict=True)
        new = tuple(shown for difference, shown in pairs if difference not in self._standing)
        self._standing = set(exact)
        return Moment(seq, kind, then.stage, now.stage, (*more, *new))


def _live(session: Session) -> Conversation:
    return session.live or Conversation(session.conversations)


def _ending(turn: TurnClosed | None) -> str:
    return "answered" if turn is None or isinstance(turn, TurnCompleted) else f"failed: {turn.failure}"
