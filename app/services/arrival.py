"""A caller's message as it arrived, and the event that records it."""

from dataclasses import dataclass
from datetime import datetime

from app.intake.utterance import Utterance
from app.services.runs import Idempotency, Write
from projections.conversation import Conversation
from projections.events.session import MessageReceived
from projections.requests import Request
from projections.streams import run_id, session_stream


@dataclass(frozen=True, slots=True)
class Arrival:
    write: Write
    utterance: Utterance
    idempotency: Idempotency
    run: str
    observed_at: datetime
    waited: bool
    """Another turn of the session held the lock when it came."""

    @property
    def run_id(self) -> str:
        return self._id_of(self.run)

    def received(self, conversation: Conversation | None, earlier: Request | None) -> MessageReceived:
        """`earlier` is the same request, sent before and never answered. Its clock counts."""
        observed_at = earlier.observed_at if earlier and earlier.observed_at else self.observed_at
        message = self.utterance.received(
            self.run, observed_at.astimezone(self.observed_at.tzinfo), **self.idempotency.client_words()
        )
        is_first = conversation is None or not any(said.role == "caller" for said in conversation.messages)
        return message.model_copy(
            update={
                "request_key": self.idempotency.key,
                "retry_of": earlier.seq if earlier else None,
                "stale": self._is_stale(conversation, earlier),
                "channel": message.channel if is_first else None,
            }
        )

    def _is_stale(self, conversation: Conversation | None, earlier: Request | None) -> bool:
        """Whether the caller sent this without having seen the last reply."""
        if conversation is None or conversation.last_reply is None:
            return False
        if earlier:
            return earlier.stale or conversation.last_reply.seq > earlier.seq
        if reply_to := self.utterance.reply_to:
            return reply_to not in map(self._id_of, conversation.runs_since_reply)
        # A double tap on 对 must not confirm the read-back that the first tap brings.
        return self.waited and self.observed_at < conversation.last_reply.recorded_at

    def _id_of(self, run: str) -> str:
        return run_id(session_stream(self.write.session_id), run)
