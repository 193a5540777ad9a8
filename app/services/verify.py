"""Verifies what the database holds: one session, or every stream."""

from collections.abc import AsyncIterator, Iterable, Sequence
from itertools import groupby
from operator import attrgetter

from app.errors import Code, Problem
from app.services.service import Service
from app.store.inspection import inspect_streams, pages_of_heads
from projections.signing import Receipt
from projections.streams import drafts_stream, session_stream
from projections.verification import StoredStream, Verdict, verify


async def stored_session(service: Service, session_id: str, *, drafts: bool = False) -> StoredStream:
    stream = drafts_stream(session_id) if drafts else session_stream(session_id)
    for stored in await inspect_streams(service.log, stream, stream):
        return stored
    raise Problem(Code.NOT_FOUND, f"There {'are no drafts for' if drafts else 'is no'} session {session_id}.")


async def verify_session(service: Service, session_id: str, pins: Sequence[Receipt] = ()) -> Verdict:
    try:
        stored = await stored_session(service, session_id)
    except Problem as problem:
        if problem.code is not Code.NOT_FOUND or not pins:
            raise
        stored = StoredStream(session_stream(session_id))
    keys, drafts = service.log.keys.public_keys, drafts_stream(session_id)
    verdicts = [
        verify(stored, keys, pins),
        *(verify(each, keys) for each in await inspect_streams(service.log, drafts, drafts)),
    ]
    return next((verdict for verdict in verdicts if not verdict.ok), verdicts[0])


async def verify_all(service: Service, pins: Iterable[Receipt] = ()) -> AsyncIterator[Verdict]:
    """`pins` come in the order of their streams and are walked beside the log, so memory stays flat."""
    keys = service.log.keys.public_keys
    pinned = ((stream, list(own)) for stream, own in groupby(pins, attrgetter("stream")))
    waiting = next(pinned, None)
    async for heads in pages_of_heads(service.log.database):
        for stored in await inspect_streams(service.log, heads[0].stream, heads[-1].stream):
            while waiting and waiting[0] < stored.stream:
                yield verify(StoredStream(waiting[0]), keys, waiting[1])
                waiting = next(pinned, None)
            if waiting and waiting[0] == stored.stream:
                yield verify(stored, keys, waiting[1])
                waiting = next(pinned, None)
            else:
                yield verify(stored, keys)
    while waiting:
        yield verify(StoredStream(waiting[0]), keys, waiting[1])
        waiting = next(pinned, None)
