"""Each webhook's place on the feed, and the lease that lets one process at a time deliver to it."""

from datetime import datetime
from typing import NamedTuple

from app.store.database import Database

_REGISTER = """
INSERT INTO webhooks (name, position)
SELECT %s, CASE WHEN %s THEN coalesce(max(position), 0) ELSE 0 END FROM feed
ON CONFLICT (name) DO NOTHING
"""
_PLACE = """
SELECT position, extract(epoch FROM greatest(leased_until, retry_at, now()) - now())::float8
FROM webhooks WHERE name = %s
"""
_LEASE = """
UPDATE webhooks SET holder = %(holder)s, leased_until = now() + make_interval(secs => %(seconds)s)
WHERE name = %(name)s AND (holder = %(holder)s OR greatest(leased_until, retry_at, now()) <= now())
RETURNING position, failures
"""
_OWN = "name = %(name)s AND holder = %(holder)s"
_ADVANCE = f"""
UPDATE webhooks SET position = %(to)s, failures = 0, retry_at = NULL,
    delivered_at = CASE WHEN %(delivered)s THEN now() ELSE delivered_at END,
    leased_until = now() + make_interval(secs => %(seconds)s)
WHERE {_OWN} AND position = %(from)s RETURNING position
"""
_FAIL = f"""
UPDATE webhooks SET failures = %(failures)s, error = %(error)s, failed_position = %(failed)s,
    failed_at = now(), retry_at = now() + make_interval(secs => %(pause)s)
WHERE {_OWN} AND position = %(from)s
"""
_RELEASE = f"UPDATE webhooks SET holder = NULL, leased_until = NULL WHERE {_OWN}"
_MOVE = """
UPDATE webhooks SET position = %(to)s, failures = 0, retry_at = NULL
WHERE name = %(name)s AND position = coalesce(%(from)s, position) RETURNING position
"""
_STANDING = """
SELECT position, lag, next, coalesce(greatest(extract(epoch FROM now() - oldest), 0), 0)::float8,
       delivered_at, failures, error, failed_position, failed_at, retry_at
FROM webhooks CROSS JOIN LATERAL (
    SELECT count(*) AS lag, min(position) AS next, min(recorded_at) AS oldest FROM feed
    WHERE position > webhooks.position AND (%s OR NOT (historical OR type = 'claim.imported'))
) AS due
WHERE name = %s
"""


class Standing(NamedTuple):
    position: int
    lag: int
    """The notices that are still to be delivered."""
    next: int | None
    """The position of the first of them."""
    lag_seconds: float
    delivered_at: datetime | None
    failures: int
    """In a row."""
    error: str | None
    failed_position: int | None
    failed_at: datetime | None
    retry_at: datetime | None


async def register(database: Database, name: str, *, from_now: bool) -> None:
    """A name that is known keeps its place."""
    await database.fetch(_REGISTER, (name, from_now))


async def place_of(database: Database, name: str) -> tuple[int, float] | None:
    """Its position, and the seconds until another's lease or a pause after a failure is over."""
    return next(iter(await database.fetch(_PLACE, (name,))), None)


async def standing_of(database: Database, name: str, *, history: bool) -> Standing | None:
    return next((Standing(*row) for row in await database.fetch(_STANDING, (history, name))), None)


async def move(database: Database, name: str, to: int, *, expected: int | None = None) -> bool:
    """For an operator. Whoever holds the lease finds the position changed, and starts again from it."""
    return bool(await database.fetch(_MOVE, {"name": name, "to": to, "from": expected}))


class Lease:
    """A row and not a lock: it holds no connection, and it runs out if its process freezes."""

    def __init__(self, database: Database, name: str, holder: str, seconds: float) -> None:
        self._database = database
        self._terms = {"name": name, "holder": holder, "seconds": seconds}
        self.position = 0
        self.failures = 0

    async def take(self) -> bool:
        if taken := await self._database.fetch(_LEASE, self._terms):
            self.position, self.failures = taken[0]
        return bool(taken)

    async def advance(self, to: int, *, delivered: bool) -> bool:
        """Renews the lease. False if it was lost, or if an operator has moved the position."""
        change = {"from": self.position, "to": to, "delivered": delivered}
        if not await self._database.fetch(_ADVANCE, self._terms | change):
            return False
        self.position, self.failures = to, 0
        return True

    async def fail(self, position: int, error: str, pause: float) -> None:
        failure = {"failures": self.failures + 1, "error": error, "failed": position, "pause": pause}
        await self._database.fetch(_FAIL, self._terms | failure | {"from": self.position})

    async def release(self) -> None:
        await self._database.fetch(_RELEASE, self._terms)
