"""Clients that share sessions, retry with idempotency keys, and note all that they are told."""

import itertools
import json
import random
import re
import threading
import time
from dataclasses import dataclass, field

import httpx2

from tests.support.serving import PATIENCE

RETRIED = {
    "no_answer",
    "turn_fenced",
    "session_busy",
    "database_unavailable",
    "model_failed",
    "model_output_unusable",
    "model_timeout",
    "model_unavailable",
}
"""What the faults may cause."""
SESSIONS_AT_ONCE = 8
WRITES_PER_SESSION = 25


@dataclass
class Write:
    mark: str
    """Its Idempotency-Key, and also its timeStamp: the log is matched to it without trusting the keys."""
    path: str
    body: dict
    answers: list[dict] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)


class Clients:
    def __init__(self, ports, seed):
        self.writes = []
        self.stopping = threading.Event()
        self._ports = ports
        self._seed = seed
        self._acknowledged = set()
        self._numbers = itertools.count()

    @property
    def acknowledged(self):
        return len(self._acknowledged)

    def play(self):
        with httpx2.Client(timeout=PATIENCE, verify=False, trust_env=False) as http:
            while not self.stopping.is_set():
                number = next(self._numbers)
                dice = random.Random(f"{self._seed}/{number}")
                write = _write(number, dice)
                self.writes.append(write)
                # Some clients lose an answer that did arrive, and ask again.
                for _ in range(2 if dice.random() < 0.1 else 1):
                    self._deliver(http, write, dice)

    def _deliver(self, http, write, dice):
        deadline = time.monotonic() + 2 * PATIENCE
        while time.monotonic() < deadline:
            answer = _send(http, dice.choice(self._ports), write)
            if "code" not in answer:
                self._acknowledged.add(write.mark)
                return write.answers.append(answer)
            write.errors.append(answer["code"])
            if answer["code"] not in RETRIED:
                return None
            time.sleep(dice.uniform(0, 0.1))
        return write.errors.append("never_answered")


def _write(number, dice):
    generation = number // (SESSIONS_AT_ONCE * WRITES_PER_SESSION)
    mark, words = f"w{number}", f"倒车的时候刮到了{number}号柱子"
    kinds = {
        "/chat": {"text": words},
        "/chat?stream=true": {"text": words},
        "/set_info": {"key": "sgdd", "value": f"人民路{number}号"},
        "/delete_session": {},
    }
    [path] = dice.choices(list(kinds), weights=(45, 20, 30, 5))
    session = f"chaos-{generation}-{dice.randrange(SESSIONS_AT_ONCE)}"
    return Write(mark, path, {"sessionId": session, "timeStamp": mark, **kinds[path]})


def _send(http, port, write):
    """The answer, or the problem document."""
    try:
        response = http.post(
            f"http://127.0.0.1:{port}{write.path}", json=write.body, headers={"Idempotency-Key": write.mark}
        )
    except httpx2.TransportError:
        return {"code": "no_answer"}
    if not response.headers["content-type"].startswith("text/event-stream"):
        return response.json()
    last = re.search(r"^event: (?:done|error)\s+data: (.*)", response.text, re.MULTILINE)
    return json.loads(last[1]) if last else {"code": "no_answer"}
