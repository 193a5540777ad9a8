"""Erases many sessions: those past their time, and those that a restore has brought back."""

from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from pydantic import AwareDatetime

from app.errors import Code, Problem
from app.services.custody import erase, refuse_if_held
from app.services.runs import Write
from app.services.service import Service
from app.store.erasures import data_keys_of, last_erasures, unerased_sessions
from projections.events.custody import Ground
from projections.portable import Hex, Portable
from projections.session import Session
from projections.streams import id_of, session_stream

Result = Literal["erased", "would_erase", "nothing_to_erase", "held", "newer_conversation", "failed"]


@dataclass(frozen=True, slots=True)
class Outcome:
    session_id: str
    result: Result
    detail: str | None = None


class Erasure(Portable):
    """A line of the list that is kept apart from the backups."""

    session_id: str
    erased_at: AwareDatetime
    seq: int
    hash: Hex


class _Spared(Exception):
    def __init__(self, result: Result, detail: str | None = None) -> None:
        self.result, self.detail = result, detail


async def erase_idle(
    service: Service, since: datetime, actor: str, *, dry_run: bool
) -> AsyncIterator[Outcome]:
    """Each session to which nothing has been written since then."""

    def check(session: Session) -> None:
        if session.ended == "erased" or session.active_at is None or session.active_at >= since:
            raise _Spared("nothing_to_erase")

    async for (stream,) in unerased_sessions(service.log.database, since):
        outcome = await _try_erasing(service, Write(id_of(stream), actor), "age", check, dry_run)
        if outcome.result != "nothing_to_erase":
            yield outcome


async def list_erasures(service: Service) -> AsyncIterator[Erasure]:
    async for stream, seq, head, at in last_erasures(service.log.database):
        yield Erasure(session_id=id_of(stream), erased_at=service.local(at), seq=seq, hash=head)


async def erase_again(service: Service, erasure: Erasure, actor: str, *, dry_run: bool) -> Outcome:
    """Never touches a conversation that began after the erasure."""
    stream = session_stream(erasure.session_id)
    listed = await service.log.envelope(stream, erasure.seq)
    keys = await data_keys_of(service.log.database, stream)
    if listed and listed.hash == erasure.hash:
        undone = [seq for seq in keys if seq < erasure.seq]
    else:
        # The log has forked from the one that was listed, so only time can compare the two.
        undone = [seq for seq, since in keys.items() if since <= erasure.erased_at]
    if not undone:
        return Outcome(erasure.session_id, "nothing_to_erase")

    def check(session: Session) -> None:
        if session.started_seq > max(undone):
            detail = "A conversation began after the erasure. Erasing the session by its id destroys it too."
            raise _Spared("newer_conversation", detail)

    return await _try_erasing(service, Write(erasure.session_id, actor), "restore", check, dry_run)


async def _try_erasing(
    service: Service, write: Write, ground: Ground, check: Callable[[Session], None], dry_run: bool
) -> Outcome:
    try:
        # Checked here too, so that a session that will be spared is never waited for.
        session = (await service.session(write.session_id)).state
        check(session)
        refuse_if_held(session)
        if not dry_run:
            await erase(service, write, ground, check)
    except _Spared as spared:
        return Outcome(write.session_id, spared.result, spared.detail)
    except Problem as problem:
        if problem.code is Code.DATABASE_UNAVAILABLE:
            raise
        result: Result = "held" if problem.code is Code.LEGAL_HOLD else "failed"
        return Outcome(write.session_id, result, problem.detail)
    return Outcome(write.session_id, "would_erase" if dry_run else "erased")
