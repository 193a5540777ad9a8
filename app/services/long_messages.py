"""Keeps long messages to a share of this process's time, so that their senders cannot stall other callers.

Reading a message holds the event loop. A thread would not help, since it would hold Python's lock instead.
"""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager

_SHORT = 100
"""Characters. Nearly every real message is shorter."""
_REST_FOR_WORK = 4
_PATIENCE_FOR_A_CHARACTER = 0.0005
"""A story of 200 characters may tell of an injury, so it waits 0.1 s at most. The longest text waits 2 s."""


class LongMessages:
    def __init__(self) -> None:
        self._rest_until = 0.0

    async def wait(self, text: str | None) -> None:
        """Until the rest after the last long message is over. A short message never waits."""
        if text and len(text) > _SHORT:
            latest = time.monotonic() + len(text) * _PATIENCE_FOR_A_CHARACTER
            # Another that waited may have gone first, and begun a new rest.
            while (pause := min(self._rest_until, latest) - time.monotonic()) > 0:  # noqa: ASYNC110
                await asyncio.sleep(pause)

    @contextmanager
    def reading(self, text: str | None) -> Iterator[None]:
        """Around work that awaits nothing. If the text is long, a rest follows."""
        started = time.monotonic()
        try:
            yield
        finally:
            if text and len(text) > _SHORT:
                now = time.monotonic()
                self._rest_until = max(self._rest_until, now + _REST_FOR_WORK * (now - started))
