"""Plays steps through a backend, in memory."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from app.backends.direct import fields_set
from app.backends.offline import Offline
from app.errors import Problem
from app.evaluation.case import Case, Miss, Result, Subject
from app.evaluation.expectations import Instant, instant
from app.evaluation.steps import Step, judge
from app.intake.utterance import Utterance
from app.services.set_info import parse_values
from projections.events.attempt import Attempt
from projections.events.session import MessageReceived, TurnClosed, TurnFailed

_PACE = timedelta(seconds=5)


class Scripted(Case):
    """A case that starts from a conversation."""

    starts: Instant = "2026-10-20 14:30"
    channel: str | None = None
    after: tuple[Step, ...] = ()
    """Played without the model, so that every provider starts from the same state."""


class Script:
    def __init__(self, case: Scripted, subject: Subject) -> None:
        self._case = case
        self._subject = subject
        self.offline = Offline(subject.rules)
        self.start = instant(case.starts, datetime(2026, 10, 20, tzinfo=subject.settings.timezone))
        self.now = self.start - _PACE
        self.misses: list[Miss] = []
        self.transcript: list[str] = []
        self.attempts: list[Attempt] = []
        self.failure: str | None = None

    async def open(self) -> None:
        await self.play(self._case.after)
        self.offline.backend = self._subject.backend

    async def play(self, steps: Iterable[Step]) -> None:
        """Stops at the first miss: the lines after it would answer questions that were never asked."""
        for step in steps:
            if self.misses:
                return
            before = self.offline.conversation
            try:
                await self._act(step)
            except Problem as refusal:
                self.misses.append(Miss("wrong", f"the set was refused: {refusal.detail}"))
                return
            self.misses += judge(step, before, self.offline.conversation, self.start)

    def message(self, step: Step) -> MessageReceived:
        self._tick(step)
        utterance = Utterance(step.say, step.event, channel=self._case.channel)
        self.transcript.append(f"caller: {step.say or step.event}")
        message = utterance.received(f"run{len(self.offline.events)}", self.now)
        return message.model_copy(update={"stale": step.stale})

    def result(self) -> Result:
        return Result(self.misses, self.attempts, self.transcript, self.failure)

    async def _act(self, step: Step) -> None:
        if step.say or step.event:
            message = self.message(step)
            self._closed(await self.offline.play(message, self.now, meanwhile=lambda: self._set(step)))
        else:
            self._tick(step)
            self._set(step)

    def _tick(self, step: Step) -> None:
        self.now = instant(step.at, self.start) if step.at else self.now + _PACE

    def _set(self, step: Step) -> None:
        if step.set:
            fills = parse_values(step.set, self.now)
            event = fields_set(self.offline.conversation, fills, self._subject.backend.wording)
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
