"""Erases a session, and places or lifts the legal hold that forbids it."""

from collections.abc import Callable

from app.errors import Code, Problem
from app.services.desk.drafts import erase_drafts
from app.services.forwarding import forward_deletion
from app.services.runs import Idempotency, Write, abandoning, commit
from app.services.service import Service
from app.store.erasures import data_keys_of
from app.store.log import Snapshot
from projections.events import Event
from projections.events.custody import ErasureOrdered, Ground, HoldLifted, HoldPlaced
from projections.events.session import SessionErased
from projections.session import Session
from projections.signing import Receipt
from projections.streams import session_stream


async def erase(
    service: Service, write: Write, ground: Ground = "request", check: Callable[[Session], None] | None = None
) -> Receipt:
    """Waits for the turn in flight. `check` sees the state that would be erased, and may raise."""
    return await service.detach(_erase(service, write, ground, check))


async def _erase(
    service: Service, write: Write, ground: Ground, check: Callable[[Session], None] | None
) -> Receipt:
    stream = session_stream(write.session_id)

    def plan(session: Session, request_key: str | None) -> list[Event]:
        if check:
            check(session)
        refuse_if_held(session)
        if session.ended == "erased" and not has_keys and request_key is None:
            return []
        return [*abandoning(session), ErasureOrdered(request_key=request_key, ground=ground), SessionErased()]

    async with service.locks.hold(stream):
        # A restore of the keys' table alone brings keys back to a session that the log calls erased.
        has_keys = bool(await data_keys_of(service.log.database, stream))
        receipt = await _commit_once(service, write, ErasureOrdered, plan)
        # Second, since only the session's commit can rule out a hold. A repeat finishes after a crash.
        if (await service.session(write.session_id)).state.ended == "erased":
            await erase_drafts(service, write)
    await forward_deletion(service, write.session_id, for_good=True)
    return receipt


def refuse_if_held(session: Session) -> None:
    if session.held:
        raise Problem(Code.LEGAL_HOLD, "The session is under a legal hold. Lift the hold first.")


async def set_hold(service: Service, write: Write, *, held: bool) -> Receipt:
    """It takes no lock, so it overtakes an erasure that is still waiting for one."""
    kind = HoldPlaced if held else HoldLifted

    def plan(session: Session, request_key: str | None) -> list[Event]:
        return [] if session.held == held and request_key is None else [kind(request_key=request_key)]

    return await _commit_once(service, write, kind, plan)


async def _commit_once(
    service: Service, write: Write, kind: type[Event], plan: Callable[[Session, str | None], list[Event]]
) -> Receipt:
    """A plan records a request with a key even if it changes nothing, so that a late retry does nothing."""
    idempotency = Idempotency(service.log, write, kind, {})

    def unless_repeated(snapshot: Snapshot[Session]) -> list[Event]:
        if snapshot.head is None:
            raise Problem(Code.NOT_FOUND, f"There is no session {write.session_id}.")
        earlier = snapshot.state.requests.get(idempotency.key)
        if earlier and earlier.type != kind.type:
            raise Problem(
                Code.IDEMPOTENCY_KEY_REUSED, "This Idempotency-Key was first sent with another request."
            )
        return [] if earlier else plan(snapshot.state, idempotency.key)

    snapshot = await service.session(write.session_id)
    snapshot, events = await commit(service.log, snapshot, write.actor, unless_repeated)
    if events or idempotency.key is None:
        return snapshot.receipt
    return (await idempotency.first_answer(snapshot, Event)).receipt
