"""The connection pool. Each statement is its own transaction, so no connection is held while a model runs."""

from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from functools import cached_property, partial
from typing import Any

import psycopg
import stamina
import structlog
from cachetools import LRUCache
from psycopg.conninfo import conninfo_to_dict
from psycopg_pool import AsyncConnectionPool
from sqlalchemy import ClauseElement
from sqlalchemy.dialects.postgresql.psycopg import PGDialect_psycopg

from app.errors import Code, Problem, SetupError
from app.store.pooler import require_own_session

Row = tuple[Any, ...]
Parameters = Sequence[Any] | Mapping[str, Any] | None

_PATIENCE = 5.0
"""Seconds that a statement waits for a connection, and for a database that is restarting."""
_CURSORS_KEPT = 32
_DIALECT = PGDialect_psycopg(paramstyle="pyformat")  # type: ignore[no-untyped-call]
_logger = structlog.get_logger()


def connection_options(url: str) -> dict[str, Any]:
    """Defaults that notice a dead peer in seconds. The URL overrides them."""
    defaults = {
        "application_name": "claimlog",
        "client_encoding": "UTF8",
        "connect_timeout": 5,
        "keepalives_idle": 10,
        "keepalives_interval": 3,
        "tcp_user_timeout": 20_000,
    }
    given = conninfo_to_dict(url)
    return {name: value for name, value in defaults.items() if name not in given}


class Connection(psycopg.AsyncConnection[Row]):
    """Keeps a cursor for each recent statement: a new one would look up its converters again."""

    @cached_property
    def _cursors(self) -> LRUCache[str, psycopg.AsyncCursor[Row]]:
        return LRUCache(_CURSORS_KEPT)

    async def fetch(self, statement: str, parameters: Parameters) -> list[Row]:
        cursor = self._cursors.get(statement)
        if cursor is None:
            cursor = self._cursors[statement] = self.cursor(binary=True)
        await cursor.execute(statement, parameters)
        rows = await cursor.fetchall() if cursor.rownumber is not None else []
        if cursor.pgresult:
            cursor.pgresult.clear()  # or the cursor would hold a copy of the rows until its next use
        return rows


class Database:
    def __init__(self, pool: AsyncConnectionPool[Connection]) -> None:
        self.pool = pool

    async def fetch(self, statement: str, parameters: Parameters = None) -> list[Row]:
        """Run a statement that is safe to run twice: it is sent again if its connection fails."""
        try:
            return await self._fetch_once(statement, parameters)
        except psycopg.OperationalError as error:
            _logger.warning("database_statement_failed", error=type(error).__name__, sqlstate=error.sqlstate)
        try:
            async for attempt in stamina.retry_context(
                on=psycopg.OperationalError, attempts=None, timeout=_PATIENCE, wait_max=1
            ):
                with attempt:
                    # What cut one connection has usually cut them all.
                    await self.pool.check()
                    return await self._fetch_once(statement, parameters)
        except psycopg.OperationalError:
            pass
        raise Problem(Code.DATABASE_UNAVAILABLE, "PostgreSQL did not answer. Send the same request again.")

    async def query(self, statement: ClauseElement) -> list[Row]:
        """`fetch` for a statement built with SQLAlchemy."""
        compiled = statement.compile(dialect=_DIALECT, compile_kwargs={"render_postcompile": True})
        return await self.fetch(str(compiled), compiled.params)

    async def _fetch_once(self, statement: str, parameters: Parameters) -> list[Row]:
        connection = await self.pool.getconn()
        try:
            return await connection.fetch(statement, parameters)
        finally:
            await self.pool.putconn(connection)


@asynccontextmanager
async def open_database(url: str, *, size: int, prepare: bool) -> AsyncIterator[Database]:
    """`prepare` must be off behind a pooler in transaction mode."""
    options = {"autocommit": True, "prepare_threshold": 0 if prepare else None, **connection_options(url)}
    connect = partial(psycopg.AsyncConnection.connect, url, **options)
    try:
        # The pool would hide the cause of a first failure behind its own time-out.
        async with await connect() as first:
            if prepare:
                await require_own_session(first, connect)
    except psycopg.OperationalError as error:
        raise SetupError(f"Cannot connect to the database: {error}") from None
    pool = AsyncConnectionPool(
        url,
        connection_class=Connection,
        kwargs=options,
        min_size=1,
        max_size=size,
        timeout=_PATIENCE,
        reconnect_timeout=2,
        open=False,
    )
    async with pool:
        yield Database(pool)
