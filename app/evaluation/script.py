"""Plays steps through a backend, in memory."""

from collections import Counter
from collections.abc import Iterable
from datetime import datetime, timedelta

from app.backends.direct import fields_set, parse_values
from app.backends.native import NativeBackend
from app.backends.offline import Offline
from app.errors import Problem
from app.evaluation.case import Miss, Result, Strict, Subject
from app.evaluation.expectations import Instant, instant
from app.evaluation.steps import CaseStep, judge, reads_back_the_truth, topics
from app.intake.utterance import Utterance
from projections.events.attempt import Attempt
from projections.events.session import FIRST_FLOW, MessageReceived, TurnClosed, TurnFailed

_PACE = timedelta(seconds=5)
_YES = CaseStep(say="对")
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
        self._done: list[object] = [case.starts, case.channel]

    async def open(self) -> None:
        await self.play(self._case.after)
        self._is_open = True

    def backend(self) -> NativeBackend:
        """For the message that was made last, before it is recorded."""
        situation = [*self._done, topics(self.offline.conversation.question)]
        return self._subject.backend_in(situation) if self._is_open else self._subject.rules

    async def play(self, steps: Iterable[CaseStep]) -> None:
        """Stops at the first miss: the lines after it would answer questions that were never asked."""
        for step in steps:
            if self.misses:
                return
            before = self.offline.conversation
            try:
                await self.act(step)
                if reads_back_the_truth(self.flow, step, self.offline.conversation, self.start):
                    await self.act(_YES)
            except Problem as refusal:
                self.misses.append(Miss("wrong", f"the set was refused: {refusal.detail}"))
                return
            self.misses += judge(self.flow, step, before, self.offline.conversation, self.start)

    def message(self, step: CaseStep) -> MessageReceived:
        self._begin(step)
        utterance = Utterance(step.say, step.event, channel=self._case.channel)
        self.transcript.append(f"caller: {step.say or step.event}")
        message = utterance.received(f"run{len(self.offline.events)}", self.now)
        return message.model_copy(update={"stale": step.stale})

    def result(self) -> Result:
        return Result(self.misses, self.attempts, self.transcript, self.failure, tally=self.tally)

    async def act(self, step: CaseStep) -> None:
        if step.say or step.event:
            message = self.message(step)
            self.offline.backend = self.backend()
            self._closed(await self.offline.play(message, self.now, meanwhile=lambda: self._set(step)))
        else:
            self._begin(step)
            self._set(step)

    def _begin(self, step: CaseStep) -> None:
        # Whether a value is read back may change, and the answers to later calls must outlive that.
        if step is not _YES:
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
