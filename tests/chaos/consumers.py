"""Claims that give notices, consumers and a flaky webhook that take them, and the check of what they got."""

import random
import threading
import time
from collections import Counter, defaultdict
from contextlib import suppress

import httpx2

from app.store.feed import notice_id
from projections.history import open_history
from projections.session import SESSION_FOLD
from projections.streams import SESSION, id_of, session_stream
from tests.chaos.clients import RETRIED, Clients, Write
from tests.support.serving import PATIENCE

WEBHOOK = "webhook"
LIFE_OF_A_CLAIM = (
    ("/set_info", {"key": "ywrysw", "value": True}, "claim.handed_off"),
    ("/set_info", {"key": "hphm1", "value": "沪A54321"}, "claim.changed"),
    ("/delete_session", {}, "claim.deleted"),
)


class Claimants(Clients):
    """They know from their own requests which notices are due, so the check need not trust the service."""

    def __init__(self, ports, seed, stopping):
        super().__init__(ports, seed)
        self.stopping = stopping
        self.due = []

    def play(self):
        with httpx2.Client(timeout=PATIENCE, verify=False, trust_env=False) as http:
            while not self.stopping.is_set():
                session = f"claim-{next(self._numbers)}"
                dice = random.Random(f"{self._seed}/{session}")
                for path, body, kind in LIFE_OF_A_CLAIM:
                    write = Write(f"{session}/{kind}", path, {"sessionId": session, **body})
                    self._deliver(http, write, dice)
                    self.due += (
                        (session, kind, it["receipt"] and it["receipt"]["seq"]) for it in write.answers
                    )
                    self.stopping.wait(0.1)


class Consumer:
    """Asks either replica, with pages of any size."""

    def __init__(self, ports, seed):
        self.items = []
        self.errors = []
        self.stopping = threading.Event()
        self._ports = ports
        self._dice = random.Random(seed)

    def play(self):
        cursor, dice = "", self._dice
        with httpx2.Client(timeout=PATIENCE, verify=False, trust_env=False) as http:
            while not self.stopping.is_set():
                query = {"cursor": cursor, "limit": dice.choice((1, 7, 100)), "wait": dice.choice((0, 1, 1))}
                page = {"code": "no_answer"}
                with suppress(httpx2.TransportError):
                    page = http.get(f"http://127.0.0.1:{dice.choice(self._ports)}/feed", params=query).json()
                if "code" not in page:
                    self.items += page["items"]
                    cursor = page["next"]
                elif page["code"] in RETRIED:
                    time.sleep(dice.uniform(0, 0.1))
                else:
                    return self.errors.append(page["code"])
        return None


class FlakyEndpoint:
    """Now and then it refuses, hangs up, or takes an item and answers too late."""

    TIMEOUT = 1

    def __init__(self, seed):
        self.failures = 0
        self._dice = random.Random(seed)

    def __call__(self, item):
        if self._dice.random() > 0.05:
            return 204
        self.failures += 1
        answer = self._dice.choice((500, 429, None, 200))
        if answer == 200:
            time.sleep(self.TIMEOUT * 1.2)
        return answer


def notices_in(stored):
    """The session, type and seq of each notice that the log calls for, by id, in each session's order."""
    due = {}
    for stream, envelopes in stored.envelopes.items():
        state = SESSION_FOLD.initial
        for entry in open_history(envelopes, None, kept=()) if stream.startswith(SESSION) else ():
            before, state = state, SESSION_FOLD.evolve(state, entry.recorded)
            for notice in SESSION_FOLD.announce(before, entry.recorded, state):
                due[notice_id(entry.envelope.hash, notice)] = id_of(stream), notice.type, notice.seq
    return due


def wait_for(due, received):
    """Until every reader has them all, or none has got any further for a long while."""
    missing, progress_at = None, time.monotonic()
    while missing != 0 and time.monotonic() < progress_at + PATIENCE:
        now_missing = sum(
            len(due.keys() - {item["id"] for item in list(items)}) for items in received.values()
        )
        if now_missing != missing:
            missing, progress_at = now_missing, time.monotonic()
        time.sleep(0.2)


def violations(received, in_log, claimed):
    """`received` holds each reader's items as they came. Only a webhook may get one twice."""
    for reader, items in received.items():
        counts = Counter(item["id"] for item in items)
        firsts = list({item["id"]: item for item in items}.values())
        told = {item["id"]: (item["subject"], item["type"], item["data"]["seq"]) for item in firsts}
        for notice in {*in_log.values(), *claimed} - set(told.values()):
            yield "notice lost", f"{reader}: {notice}"
        for key in told.keys() - in_log.keys():
            yield "notice for a write that never committed", f"{reader}: {told[key]}"
        if reader != WEBHOOK:
            yield from (("notice doubled", f"{reader}: {told[key]}") for key in counts if counts[key] > 1)
        positions = [item["position"] for item in firsts]
        if positions != sorted(set(positions)):
            yield "notice out of order", f"{reader}: positions"
        expected = _by_session(in_log, told)
        for session, keys in _by_session(told, in_log).items():
            if keys != expected[session]:
                yield "notice out of order", f"{reader}: {session_stream(session)}"


def _by_session(notices, also_in):
    keys = defaultdict(list)
    for key, (session, *_) in notices.items():
        if key in also_in:
            keys[session].append(key)
    return keys
