"""Plays steps through a backend, in memory."""

from collections import Counter
from collections.abc import Callable, Iterable
from datetime import datetime, timedelta

from app.backends.direct import fields_set, parse_values
from app.backends.native import NativeBackend
from app.backends.offline import Offline
from app.errors import Problem
from app.evaluation.case import Miss, Result, Strict, Subject
from app.evaluation.expectations import Instant, instant
from app.evaluation.steps import CaseStep, follow_up, judge, topics, unheard
from app.intake.choices import choices_for
from app.intake.utterance import Utterance, spelled
from projections.events.attempt import Attempt
from projections.events.session import FIRST_FLOW, MessageReceived, TurnClosed, TurnFailed

_PACE = timedelta(seconds=5)
_MOST_FOLLOW_UPS = 2
_DOINGS = {"say", "event", "choose", "set", "at", "stale"}


class Scripted(Strict):
    """The conversation that a case starts from."""

    flow: str = FIRST_FLOW
    starts: Instant = "2026-10-20 14:30"
    channel: str | None = None
    after: tuple[CaseStep, ...] = ()
    """Played without the model, so that every provider starts from the same state."""


class Script:
    def __init__(self, case: Scripted, subject: Subject) -> None:
        self._case = case
        self._subject = subject
        self.flow = subject.flows.named(case.flow)
        self.offline = Offline(subject.rules, self.flow)
        self.start = instant(case.starts, datetime(2026, 10, 20, tzinfo=subject.settings.timezone))
        self.now = self.start - _PACE
        self.misses: list[Miss] = []
        self.transcript: list[str] = []
        self.attempts: list[Attempt] = []
        self.failure: str | None = None
        self.tally: Counter[str] = Counter()
        self._is_open = False
        self._done: list[object] = [case.flow, case.starts, case.channel]
        self._said = ""

    async def open(self) -> None:
        await self.play(self._case.after)
        self._is_open = True

    def backend(self) -> NativeBackend:
        """For the message that was made last, before it is recorded."""
        situation = [*self._done, self._said, topics(self.offline.conversation.question)]
        return self._subject.backend_in(situation) if self._is_open else self._subject.rules

    async def play(self, steps: Iterable[CaseStep]) -> None:
        """Stops at the first miss: the lines after it would answer questions that were never asked."""
        for step in steps:
            if self.misses:
                return
            try:
                misses = await self._judged(step)
                self.misses += misses
            except Problem as refusal:
                self.misses.append(Miss("wrong", f"the set was refused: {refusal.detail}"))

    def message(self, step: CaseStep) -> MessageReceived:
        self._begin(step)
        return self._received(Utterance(step.say, step.event), step.stale)

    def result(self) -> Result:
        return Result(self.misses, self.attempts, self.transcript, self.failure, tally=self.tally)

    async def act(self, step: CaseStep) -> None:
        self._begin(step)
        if not step.is_message:
            self._set(step)
        elif utterance := self._utterance(step):
            await self._turn(self._received(utterance, step.stale), lambda: self._set(step))
        else:
            self.misses.append(Miss("asked_again", f"the question offers no choice {spelled(step.choose)}"))

    async def _judged(self, step: CaseStep) -> list[Miss]:
        before = self.offline.conversation
        await self.act(step)
        lacking = list(unheard(step, self.offline.conversation))
        for _ in range(_MOST_FOLLOW_UPS):
            misses = judge(self.flow, step, before, self.offline.conversation, self.start)
            answer = follow_up(self.flow, step, self.offline.conversation, self.start)
            # An answer must not paper over a false value.
            if answer is None or self.misses or any(miss.is_false_value for miss in misses):
                break
            # It is not among the things done: written answers must outlive a change in what is asked.
            self.now += _PACE
            await self._turn(self._received(Utterance(answer), stale=False))
        return [*judge(self.flow, step, before, self.offline.conversation, self.start), *lacking]

    def _utterance(self, step: CaseStep) -> Utterance | None:
        if step.choose is None:
            return Utterance(step.say, step.event)
        question, tap = self.offline.conversation.question, Utterance(None, "choice", choice=step.choose)
        return tap.among(choices_for(self.flow, question) if question else ()) or (
            tap if step.stale else None
        )

    def _received(self, utterance: Utterance, stale: bool) -> MessageReceived:
        self._said = utterance.text or utterance.client_event or ""
        self.transcript.append(f"caller: {self._said}")
        message = utterance.received(f"run{len(self.offline.events)}", self.now)
        return message.model_copy(update={"stale": stale, "channel": self._case.channel})

    async def _turn(self, message: MessageReceived, meanwhile: Callable[[], None] = lambda: None) -> None:
        self.offline.backend = self.backend()
        self._closed(await self.offline.play(message, self.now, meanwhile))

    def _begin(self, step: CaseStep) -> None:
        self._done.append(step.model_dump(include=_DOINGS, exclude_defaults=True))
        self.now = instant(step.at, self.start) if step.at else self.now + _PACE

    def _set(self, step: CaseStep) -> None:
        if step.set:
            fills = parse_values(self.flow, step.set, self.now)
            event = fields_set(self.flow, self.offline.conversation, fills)
            self.offline.record(event, self.now)
            self.transcript.append(f"set: {', '.join(step.set)}")

    def _closed(self, event: TurnClosed) -> None:
        self.attempts += event.attempts
        if event.sealed:
            self.transcript += (f"model: {said.output}" for said in event.sealed.exchanges if said.output)
        if isinstance(event, TurnFailed):
            self.failure = event.failure
            violations = ", ".join(event.attempts[-1].violations if event.attempts else ())
            self.misses.append(Miss("asked_again", f"the turn failed: {event.failure} ({violations})"))
        elif event.sealed:
            self.transcript.append(f"service: {event.sealed.reply}")
