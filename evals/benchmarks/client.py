"""The load generator. It shares the cores with what it measures, so it speaks the least HTTP it can."""

import asyncio
import json
import re
import time
import uuid
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager, closing
from dataclasses import dataclass, field
from typing import Any

from evals.benchmarks.conversations import ScriptedTurn
from evals.benchmarks.server import API_KEY

_LENGTH = re.compile(rb"content-length: (\d+)")


class InvalidRun(Exception):
    """A contender did not do the work, so no figure of this run means anything."""


@dataclass(frozen=True, slots=True)
class Connection:
    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter

    async def post(self, path: str, **body: object) -> Any:
        content = json.dumps(body, ensure_ascii=False).encode()
        head = (
            f"POST {path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {API_KEY}\r\n"
            f"Idempotency-Key: {uuid.uuid4()}\r\n"
            f"Content-Type: application/json\r\nContent-Length: {len(content)}\r\n\r\n"
        )
        self.writer.write(head.encode() + content)
        headers = await self.reader.readuntil(b"\r\n\r\n")
        answer = await self.reader.readexactly(int(_LENGTH.findall(headers)[0]))
        if not headers.startswith(b"HTTP/1.1 200"):
            raise InvalidRun(f"{path} failed: {answer.decode()}")
        return json.loads(answer)


@asynccontextmanager
async def connect(port: int) -> AsyncIterator[Connection]:
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    with closing(writer):
        yield Connection(reader, writer)


@dataclass(slots=True)
class Caller:
    """One session, and how far it has come in its script."""

    steps: list[ScriptedTurn]
    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    turns: int = 0
    last_run: str | None = None

    async def take_turn(self, connection: Connection) -> float:
        """Returns the seconds that it took."""
        step, started = self.steps[self.turns], time.perf_counter()
        answer = await connection.post("/chat", sessionId=self.id, text=step.text, replyTo=self.last_run)
        if answer["nextStageCode"] != step.stage or not answer["outputText"]:
            raise InvalidRun(f"Turn {self.turns + 1}, {step}, was answered {answer}")
        self.turns, self.last_run = self.turns + 1, answer.get("runId")
        return time.perf_counter() - started

    async def get_info(self, connection: Connection) -> float:
        """Returns the seconds that it took."""
        started = time.perf_counter()
        answer = await connection.post("/get_info", sessionId=self.id, key="acd")
        if answer["value"]["ywrysw"] is not False:
            raise InvalidRun(f"The caller said that nobody is hurt, and get_info gives {answer}")
        return time.perf_counter() - started


async def play(port: int, callers: Iterable[Caller], *, until: int, at_once: int) -> float:
    """Bring each caller to turn `until`. Returns the seconds that it took."""
    waiting, started = iter(callers), time.perf_counter()

    async def serve_callers() -> None:
        async with connect(port) as connection:
            for caller in waiting:
                while caller.turns < until:
                    await caller.take_turn(connection)

    await asyncio.gather(*(serve_callers() for _ in range(at_once)))
    return time.perf_counter() - started
