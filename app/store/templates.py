"""Keeps each prompt template under its digest, so that old requests can be rebuilt after the files change."""

from collections.abc import Mapping

from sqlalchemy.dialects.postgresql import insert

from app.store.database import Database
from app.store.schema import templates


async def save_templates(database: Database, by_digest: Mapping[str, str]) -> None:
    # Sorted, so that processes that start together cannot deadlock.
    await database.query(insert(templates).values(sorted(by_digest.items())).on_conflict_do_nothing())
