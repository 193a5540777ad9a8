"""Sign-ins that were ended early. Each is kept only for as long as its cookie would be taken."""

from datetime import datetime, timedelta

from app.store.database import Database

_CLOCKS_MAY_DIFFER = timedelta(days=1)


async def is_signed_out(database: Database, sign_in: str) -> bool:
    return bool(await database.fetch("SELECT 1 FROM sign_outs WHERE sign_in = %s", (sign_in,)))


async def sign_out(database: Database, sign_in: str, ends_at: datetime, now: datetime) -> None:
    await database.fetch("INSERT INTO sign_outs VALUES (%s, %s) ON CONFLICT DO NOTHING", (sign_in, ends_at))
    await database.fetch("DELETE FROM sign_outs WHERE ends_at < %s", (now - _CLOCKS_MAY_DIFFER,))
