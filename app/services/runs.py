"""What all writes share: idempotency, opening a conversation, and committing against a moving head."""

import hashlib
import json
import secrets
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from app.errors import Code, Problem
from app.store.log import Conflict, Log, Snapshot
from projections.codec import Decoder
from projections.conversation import ABANDONED
from projections.events import Event
from projections.events.session import ConversationDeleted, ConversationStarted, TurnFailed
from projections.fold import State
from projections.session import Request, Session
from projections.signing import Receipt
from projections.streams import session_stream

Written = TypeVar("Written", bound=Event)

_MOST_CONFLICTS = 200


@dataclass(frozen=True, slots=True)
class Write:
    """What every write to a session carries."""

    session_id: str
    actor: str
    idempotency_key: str | None = None
    time_stamp: str | None = None
    claim_ref: str | None = None
    customer_id: str | None = None


@dataclass(frozen=True, slots=True)
class Committed(Generic[Written]):
    """An answer is made from its event alone, so a repeated request gets the same one."""

    event: Written
    receipt: Receipt


class Idempotency:
    def __init__(self, log: Log, write: Write, kind: type[Event], body: Mapping[str, Any]) -> None:
        self._log = log
        self._write = write
        self._kind = kind
        self.key = self.fingerprint = None
        if write.idempotency_key is not None:
            self.key = log.keys.digest("request", session_stream(write.session_id), write.idempotency_key)
            whole = json.dumps([body, write.claim_ref, write.customer_id], sort_keys=True)
            self.fingerprint = hashlib.sha256(whole.encode()).hexdigest()[:24]

    def earlier(self, session: Session) -> Request | None:
        """The first use of this key, if it was for this same request and may still be answered."""
        request = session.requests.get(self.key) if self.key else None
        if request is None:
            return None
        same = request.type == self._kind.type and request.fingerprint in (self.fingerprint, None)
        if request.type != ConversationDeleted.type and not session.is_live(request.conversation):
            raise Problem(
                Code.CONVERSATION_ENDED, "This Idempotency-Key was used in a conversation that has ended."
            )
        if not same:
            raise Problem(
                Code.IDEMPOTENCY_KEY_REUSED, "This Idempotency-Key was first sent with another request."
            )
        return request

    async def first_answer(self, snapshot: Snapshot[Session], kind: type[Written]) -> Committed[Written]:
        """For a request that `earlier` has found, and that was answered."""
        request = snapshot.state.requests[self.key or ""]
        envelope = await self._log.envelope(snapshot.stream, request.result_seq or request.seq)
        data_key = snapshot.data_key if snapshot.state.is_live(request.conversation) else None
        event = next(Decoder({}, data_key).decode([envelope])).event if envelope else None
        if envelope is None or not isinstance(event, kind):
            raise Problem(Code.SESSION_BUSY, "The database was restored meanwhile. Send the request again.")
        return Committed(event, Receipt.of(envelope))

    def client_words(self) -> dict[str, Any]:
        write = self._write
        return {
            "fingerprint": self.fingerprint,
            "time_stamp": write.time_stamp,
            "claim_ref": write.claim_ref,
            "customer_id": write.customer_id,
        }


async def commit(
    log: Log, snapshot: Snapshot[State], actor: str, plan: Callable[[Snapshot[State]], Sequence[Event]]
) -> tuple[Snapshot[State], Sequence[Event]]:
    """Append what `plan` makes of the state, planning afresh whenever another write comes first."""
    for _ in range(_MOST_CONFLICTS):
        events = plan(snapshot)
        try:
            return (await log.append(snapshot, events, actor) if events else snapshot), events
        except Conflict:
            snapshot = await log.read(snapshot.stream, snapshot.fold)
    raise Problem(Code.SESSION_BUSY, "Other writes to this session kept coming first.")


def starting(session: Session) -> list[Event]:
    return [] if session.live else [ConversationStarted(conversation=session.conversations + 1)]


def abandoning(session: Session) -> list[Event]:
    """For the holder of the lock: a turn that is still open has lost its process, or its lock."""
    turn = session.live.turn if session.live else None
    return [TurnFailed(run=turn.run, failure=ABANDONED)] if turn and turn.run else []


def new_run() -> str:
    return secrets.token_hex(5)
