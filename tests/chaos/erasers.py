"""Clients that write, draft and erase in the same few sessions, and try to read what each erasure covered."""

import itertools
import json
import random
import time
from collections import Counter
from dataclasses import dataclass, field

import httpx2

from tests.chaos.clients import RETRIED
from tests.support.serving import PATIENCE

ENDED = {"not_found", "conversation_ended"}
"""What an erasure or a delete that came first may cause."""
SESSIONS_AT_ONCE = 2
STEPS_PER_SESSION = 30


@dataclass
class Erasure:
    mark: str
    words: list[str]
    """Those that were acknowledged before it was first sent, and that it must therefore cover."""
    conversations: set[int] = field(default_factory=set)
    """Those that its answer says it covered."""
    seen: dict = field(default_factory=dict)
    """The session's events and drafts, revealed straight after its answer."""


class Erasers:
    def __init__(self, ports, seed, stopping):
        self.erasures = []
        self.acknowledged = Counter()
        self.unexpected = []
        self.ports, self._seed, self._stopping = ports, seed, stopping
        self._numbers = itertools.count()
        self._written = []

    def play(self):
        with httpx2.Client(timeout=PATIENCE, verify=False, trust_env=False) as http:
            while not self._stopping.is_set():
                number = next(self._numbers)
                dice = random.Random(f"{self._seed}/erasers/{number}")
                generation = number // (SESSIONS_AT_ONCE * STEPS_PER_SESSION)
                session = f"erased-{generation}-{dice.randrange(SESSIONS_AT_ONCE)}"
                steps = (self._set, self._draft, self._delete, self._erase_session, self._erase_customer)
                [step] = dice.choices(steps, weights=(35, 35, 10, 10, 10))
                if step(_Sender(self, http, dice, f"e{number}"), session):
                    self.acknowledged[step.__name__.strip("_")] += 1

    def _set(self, send, session):
        return self._write(send, session, "/set_info", key="sgdd", value=f"人民路{send.mark}号")

    def _draft(self, send, session):
        body = {"request": f"请他到人民路{send.mark}号补照片", "scenario": "missing_materials"}
        return self._write(send, session, f"/sessions/{session}/drafts", **body)

    def _delete(self, send, session):
        return send("POST", "/delete_session", json={"sessionId": session})

    def _write(self, send, session, path, **body):
        customer = f"owner-of-{session}" if send.dice.random() < 0.5 else None
        if answer := send("POST", path, json={"sessionId": session, "customerId": customer, **body}):
            self._written.append((session, customer, f"人民路{send.mark}号"))
        return answer

    def _erase_session(self, send, session):
        erasure = Erasure(send.mark, [words for own, _, words in list(self._written) if own == session])
        if answer := send("POST", f"/sessions/{session}/erase"):
            self._look(send, session, erasure)
            before = (each for each in erasure.seen["items"] if each["seq"] <= answer["receipt"]["seq"])
            erasure.conversations = {each["conversation"] for each in before}
        return answer

    def _erase_customer(self, send, session):
        customer = f"owner-of-{session}"
        erasure = Erasure(send.mark, [words for _, named, words in list(self._written) if named == customer])
        if answer := send("POST", f"/customers/{customer}/erase"):
            self._look(send, session, erasure)
            erasure.conversations = {each["conversation"] for each in answer["erased"]}
        return answer

    def _look(self, send, session, erasure):
        """At once, since a later erasure or a sweep would mend what this one had left."""
        erasure.seen = send("GET", f"/sessions/{session}/events?reveal=true&limit=1000")
        self.erasures.append(erasure)


@dataclass
class _Sender:
    erasers: Erasers
    http: httpx2.Client
    dice: random.Random
    mark: str

    def __call__(self, method, path, **more):
        """The answer, or None if the conversation has ended."""
        deadline, code = time.monotonic() + 2 * PATIENCE, "no_answer"
        while code in RETRIED and time.monotonic() < deadline:
            url = f"http://127.0.0.1:{self.dice.choice(self.erasers.ports)}{path}"
            try:
                answer = self.http.request(method, url, headers={"Idempotency-Key": self.mark}, **more).json()
            except httpx2.TransportError:
                answer = {"code": "no_answer"}
            if (code := answer.get("code")) is None:
                return answer
            time.sleep(self.dice.uniform(0, 0.1))
        if code not in ENDED:
            self.erasers.unexpected.append(f"{self.mark}: {code} from {path}")
        return None


def violations(erasures):
    for erasure in erasures:
        events = [*erasure.seen["items"], *erasure.seen["drafts"]]
        for each in events:
            text = json.dumps(each, ensure_ascii=False)
            is_open = each["sealed"] and each["conversation"] in erasure.conversations
            if is_open or any(words in text for words in erasure.words):
                yield "readable after an acknowledged erase", f"{erasure.mark}: {text}"
                break
