"""Carries an erasure into the advisors' drafts, which copy from a conversation and have keys of their own.

The two streams may be on different shards, so they commit apart. What is left to do follows from the log.
"""

from collections.abc import AsyncIterator, Set

from app.errors import Code, Problem
from app.services.runs import commit
from app.services.service import Service
from app.store.erasures import outline_of, sessions_with_erasures_and_drafts
from app.store.log import Snapshot
from app.store.salvage import salvage
from projections.drafts import DRAFTS_FOLD, Drafts, abandoning
from projections.events import Event
from projections.events.custody import ConversationsErased, ErasureOrdered, Ground
from projections.events.session import SessionErased
from projections.streams import drafts_stream, session_stream

_ACTOR = "claimlog"


async def finish_erasure(service: Service, session_id: str, actor: str) -> list[int]:
    """Returns the conversations that are kept and have lost their drafts, through a key that was shared."""
    database = service.log.database
    erased = (await outline_of(database, session_stream(session_id))).erased
    await erase_drafts(service, session_id, erased, actor)
    return sorted((await outline_of(database, drafts_stream(session_id))).erased - erased)


async def erase_drafts(
    service: Service, session_id: str, numbers: Set[int], actor: str, ground: Ground | None = None
) -> set[int]:
    """Returns the conversations whose drafts went. Waits for the run in flight, which has read the claim.

    A ground is for drafts that go while their conversation stays, and puts them on the list of erasures.
    """
    stream = drafts_stream(session_id)

    def plan(snapshot: Snapshot[Drafts]) -> list[Event]:
        order = [ErasureOrdered(ground=ground)] if ground else []
        return [*abandoning(snapshot.state), *order, erasure]

    async with service.locks.hold(stream):
        outline = await outline_of(service.log.database, stream)
        covered = outline.sharing_keys_with(numbers)
        if not (keys := outline.keys_of(covered | numbers)):
            return set()
        partial = ConversationsErased(conversations=tuple(sorted(covered)), keys=tuple(sorted(keys)))
        erasure = SessionErased() if keys == outline.keys.keys() else partial
        await commit(service.log, await salvage(service.log, stream, DRAFTS_FOLD), actor, plan)
    return covered


async def drafts_left_behind(service: Service, session_id: str) -> set[int]:
    """The keys of drafts that still exist although their conversation is erased."""
    database = service.log.database
    erased = (await outline_of(database, session_stream(session_id))).erased
    return (await outline_of(database, drafts_stream(session_id))).keys_of(erased) if erased else set()


async def half_erased_sessions(service: Service) -> AsyncIterator[str]:
    async for session_id in sessions_with_erasures_and_drafts(service.log.database):
        if await drafts_left_behind(service, session_id):
            yield session_id


async def finish_erasures(service: Service) -> None:
    """Those that a crash or an older release left half done. A hold placed since does not undo them."""
    async for session_id in half_erased_sessions(service):
        try:
            await finish_erasure(service, session_id, _ACTOR)
        except Problem as problem:
            # The next sweep finds it again, and the other sessions need not wait for it.
            if problem.code is not Code.SESSION_BUSY:
                raise
