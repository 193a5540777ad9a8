"""A turn: commit the caller's message, consult the backend, commit its outcome."""

import asyncio
from collections.abc import Callable
from dataclasses import asdict
from datetime import datetime
from functools import partial

from app import metrics
from app.backends.backend import Turn
from app.backends.outcome import Outcome
from app.errors import Code, Problem
from app.intake.utterance import Utterance
from app.services.limits import require_model_calls, require_room
from app.services.runs import (
    Committed,
    Idempotency,
    Write,
    abandoning,
    commit,
    new_run,
    report_closed,
    starting,
)
from app.services.service import Service
from app.store.log import Snapshot
from projections.conversation import Conversation
from projections.events import Event
from projections.events.session import MessageReceived, TurnCompleted
from projections.requests import Request
from projections.session import Session
from projections.streams import run_id, session_stream


def chat(
    service: Service, write: Write, utterance: Utterance, on_accepted: Callable[[str], None] = lambda _: None
) -> asyncio.Future[Committed[TurnCompleted]]:
    """Starts the turn, which ends whether or not it is awaited. `on_accepted` gets the committed run's id."""
    run = _Run(service, write, utterance, observed_at=service.now())
    return service.detach(run.play(on_accepted))


class _Run:
    _conversation: Conversation
    _turn: Turn
    _outcome: Outcome

    def __init__(self, service: Service, write: Write, utterance: Utterance, observed_at: datetime) -> None:
        self._service = service
        self._write = write
        self._utterance = utterance
        self._observed_at = observed_at
        self._idempotency = Idempotency(service.log, write, MessageReceived, asdict(utterance))
        self._stream = session_stream(write.session_id)
        self._run = new_run()
        self._id = run_id(self._stream, self._run)
        self._waited = False

    async def play(self, on_accepted: Callable[[str], None]) -> Committed[TurnCompleted]:
        service, log, actor = self._service, self._service.log, self._write.actor
        async with service.locks.hold(self._stream) as self._waited:
            snapshot = await service.session(self._write.session_id)
            snapshot, opened = await commit(log, snapshot, actor, self._opening)
            if not opened:
                answer = await self._idempotency.first_answer(snapshot, TurnCompleted)
                on_accepted(run_id(self._stream, answer.event.run))
                return answer
            on_accepted(self._id)
            if self._turn.needs_model:
                await self._turn.consult()
                snapshot, _ = await commit(log, snapshot, actor, partial(self._closing, snapshot))
        return self._answer(snapshot)

    def _opening(self, snapshot: Snapshot[Session]) -> list[Event]:
        session = snapshot.state
        earlier = self._idempotency.earlier(session)
        if earlier and earlier.result_seq:
            return []
        events = [*abandoning(session), *starting(session), self._message(session, earlier)]
        self._conversation = self._own(snapshot.after(events, self._observed_at))
        self._turn = self._service.backend.open(self._write.session_id, self._conversation)
        if self._turn.needs_model:
            require_model_calls(self._service.settings, session.model_calls)
        else:
            self._outcome = self._turn.outcome(self._conversation)
            events.append(self._outcome.event)
        require_room(self._service.settings, snapshot, events)
        return events

    def _closing(self, opened: Snapshot[Session], snapshot: Snapshot[Session]) -> list[Event]:
        # Unless another write came between, the turn's plan stands and need not be decided again.
        conversation = self._conversation if snapshot is opened else self._own(snapshot.state)
        self._outcome = self._turn.outcome(conversation)
        return [self._outcome.event]

    def _own(self, session: Session) -> Conversation:
        live = session.live
        if live is None or live.turn is None or live.turn.run != self._run:
            detail = "This turn lost its lock, and a later turn or a delete has closed it."
            raise Problem(Code.TURN_FENCED, detail, run_id=self._id)
        return live

    def _message(self, session: Session, earlier: Request | None) -> MessageReceived:
        observed_at = (
            self._service.local(earlier.observed_at) if earlier and earlier.observed_at else self._observed_at
        )
        message = self._utterance.received(self._run, observed_at, **self._idempotency.client_words())
        is_first = session.live is None or not any(said.role == "caller" for said in session.live.messages)
        return message.model_copy(
            update={
                "request_key": self._idempotency.key,
                "retry_of": earlier.seq if earlier else None,
                "stale": self._is_stale(session.live, earlier),
                "channel": message.channel if is_first else None,
            }
        )

    def _is_stale(self, conversation: Conversation | None, earlier: Request | None) -> bool:
        """Whether the caller sent this without having seen the last reply."""
        if conversation is None or conversation.last_reply is None:
            return False
        if earlier:
            return earlier.stale or conversation.last_reply.seq > earlier.seq
        if reply_to := self._utterance.reply_to:
            return reply_to not in (run_id(self._stream, run) for run in conversation.runs_since_reply)
        # A double tap on 对 must not confirm the read-back that the first tap brings.
        return self._waited and self._observed_at < conversation.last_reply.recorded_at

    def _answer(self, snapshot: Snapshot[Session]) -> Committed[TurnCompleted]:
        event = self._outcome.event
        stage = event.stage if isinstance(event, TurnCompleted) else None
        report_closed(self._stream, event, provider=self._service.backend.name, stage=stage)
        metrics.TURNS.labels(event.failure or "completed").inc()
        if not isinstance(event, TurnCompleted):
            raise Problem(Code[event.failure.upper()], self._outcome.detail, run_id=self._id)
        if event.reason:
            metrics.MOVES.labels(event.stage, event.reason).inc()
        return Committed(event, snapshot.receipt)
