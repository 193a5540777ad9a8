"""Counters that all replicas share. Each starts again with every period."""

from app.store.database import Database

# A statement that is sent twice counts twice, which errs on the side of the limit. A replica whose clock is
# behind adds to the newer period and does not reset it.
_TAKE = """
INSERT INTO quotas AS quota (name, period, used) VALUES (%(name)s, %(period)s, 1)
ON CONFLICT (name) DO UPDATE
    SET period = greatest(quota.period, excluded.period),
        used = CASE WHEN excluded.period > quota.period THEN 1 ELSE quota.used + 1 END
    WHERE excluded.period > quota.period OR quota.used < %(limit)s
RETURNING used
"""


async def take(database: Database, name: str, period: int, limit: int) -> bool:
    """Use one of the period's `limit`, if any is left."""
    return bool(await database.fetch(_TAKE, {"name": name, "period": period, "limit": limit}))
