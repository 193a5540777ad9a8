"""The floor: a bare route that locks a stream, reads its head, and appends a sealed and signed event.

It holds no conversation, and shares no code with claimlog, so that making claimlog faster cannot move it.
"""

import hashlib
import json
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from fastapi import FastAPI
from psycopg_pool import AsyncConnectionPool
from pydantic import BaseModel

_TABLE = """CREATE TABLE events (
    stream text, seq int, sealed bytea, hash bytea, signature bytea, PRIMARY KEY (stream, seq))"""
_HEAD = "SELECT seq, hash FROM events WHERE stream = %s ORDER BY seq DESC LIMIT 1"
_APPEND = "INSERT INTO events VALUES (%s, %s, %s, %s, %s)"


class Chat(BaseModel):
    sessionId: str
    text: str


def create_floor(url: str, connections: int) -> FastAPI:
    options = {"autocommit": True, "prepare_threshold": 0}
    pool = AsyncConnectionPool(url, kwargs=options, min_size=connections, open=False)
    cipher, signer = AESGCM(os.urandom(32)), Ed25519PrivateKey.generate()

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        async with pool:
            async with pool.connection() as connection:
                await connection.execute(_TABLE)
            yield

    app = FastAPI(lifespan=lifespan)

    @app.post("/chat")
    async def chat(body: Chat) -> dict[str, str]:
        """In place of a stage, it answers with the event's seq."""
        stream = body.sessionId
        async with pool.connection() as connection:
            await connection.execute("SELECT pg_advisory_lock(hashtext(%s))", (stream,))
            seq, previous = await (await connection.execute(_HEAD, (stream,))).fetchone() or (0, b"")
            nonce = os.urandom(12)
            sealed = nonce + cipher.encrypt(nonce, json.dumps({"text": body.text}).encode(), stream.encode())
            head = hashlib.sha256(previous + sealed).digest()
            await connection.execute(_APPEND, (stream, seq + 1, sealed, head, signer.sign(head)))
            await connection.execute("SELECT pg_advisory_unlock(hashtext(%s))", (stream,))
        return {"outputText": head.hex(), "nextStageCode": str(seq + 1)}

    return app
