"""One connection that carries all of a process's advisory locks.

A connection for each turn would cap the turns in flight at the pool's size.
"""

import asyncio
from contextlib import suppress
from enum import IntEnum
from typing import NamedTuple

import psycopg
import structlog

from app.store.connection import Connection, Row, array_of
from app.store.outages import cause_of, unavailable
from app.store.pooler import require_own_session


class Place(IntEnum):
    """Where a process stands with one session's lock.

    Everyone passes the turnstile first, and a waiter keeps it. So the process that has just let go of the
    lock cannot take it again before one that was already waiting.
    """

    OUTSIDE = 0
    IN_TURNSTILE = 1
    HOLDING = 2


class _Step(NamedTuple):
    lock: int
    place: Place
    leave: bool
    done: asyncio.Future[Place]


# Takes each step and returns its new place. CASE fixes the order in which the functions run.
_STEPS = """
SELECT CASE
    WHEN leave THEN 0 * pg_advisory_unlock(CASE place WHEN 2 THEN lock ELSE ~lock END)::int
    WHEN CASE place WHEN 0 THEN NOT pg_try_advisory_lock(~lock) ELSE false END THEN 0
    WHEN NOT pg_try_advisory_lock(lock) THEN 1
    ELSE 2 + 0 * pg_advisory_unlock(~lock)::int
END
FROM unnest(%s::bigint[], %s::int[], %s::boolean[]) AS step (lock, place, leave)
"""
_logger = structlog.get_logger()


class LockConnection:
    """When the connection dies its locks go with it. The turns that held them are then fenced by the log."""

    def __init__(self, url: str, seconds: float) -> None:
        self.seconds = seconds
        self._url = url
        self._cause = ""
        self._connection: Connection | None = None
        self._steps: list[_Step] = []
        self._has_steps = asyncio.Event()

    def require_alive(self) -> None:
        if self._connection is None:
            raise unavailable(self._cause)

    def advance(self, lock: int, place: Place) -> asyncio.Future[Place]:
        return self._queue(lock, place, leave=False)

    def leave(self, lock: int, place: Place) -> None:
        """Steps run in order, so there is no need to wait for this one."""
        if place is not Place.OUTSIDE:
            self._queue(lock, place, leave=True)

    async def open(self) -> None:
        self._connection = await self._connect()
        try:
            await require_own_session(self._connection, self._connect)
            await self._end_when_silent(self._connection)
        except BaseException:
            await self._disconnect()
            raise

    async def serve(self) -> None:
        """Send the waiting steps, all in one statement, until cancelled. With none, it is a heartbeat."""
        try:
            while True:
                with suppress(TimeoutError):
                    async with asyncio.timeout(self.seconds / 5):
                        await self._has_steps.wait()
                self._has_steps.clear()
                steps, self._steps = self._steps, []
                places = await self._run(steps)
                # A connection that died while idle shows it only now, and a new one may do at once.
                self._settle(steps, await self._run(steps) if places is None else places)
        finally:
            await self._disconnect()

    def _queue(self, lock: int, place: Place, *, leave: bool) -> asyncio.Future[Place]:
        step = _Step(lock, place, leave, asyncio.get_running_loop().create_future())
        self._steps.append(step)
        self._has_steps.set()
        return step.done

    async def _run(self, steps: list[_Step]) -> list[Row] | None:
        columns = [
            array_of(s.lock for s in steps),
            array_of(s.place for s in steps),
            array_of(s.leave for s in steps),
        ]
        try:
            if self._connection is None:
                self._connection = await self._connect()
                await self._end_when_silent(self._connection)
            return await self._connection.fetch(_STEPS, columns, self.seconds / 2)
        except psycopg.Error as error:
            self._cause = f"The connection that holds session locks is down. {cause_of(error)}"
            _logger.warning(
                "lock_connection_lost", error=type(error).__name__, sqlstate=error.sqlstate, cause=self._cause
            )
            await self._disconnect()
            return None

    async def _connect(self) -> Connection:
        return await Connection.open(self._url, name="claimlog-locks")

    async def _end_when_silent(self, connection: Connection) -> None:
        """Otherwise a process that is frozen or cut off would keep its locks until TCP gives up, in hours."""
        limit = f"SET idle_session_timeout = {round(1500 * self.seconds)}"
        await connection.fetch(limit, seconds=self.seconds / 2)

    async def _disconnect(self) -> None:
        connection, self._connection = self._connection, None
        if connection:
            await connection.close()

    def _settle(self, steps: list[_Step], places: list[Row] | None) -> None:
        for index, step in enumerate(steps):
            if places is not None:
                step.done.set_result(Place(places[index][0]))
            elif not step.leave:
                step.done.set_exception(unavailable(self._cause))
