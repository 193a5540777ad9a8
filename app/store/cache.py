"""A cache whose entries leave memory on time, even in a process that is idle."""

import asyncio
from collections.abc import Callable
from typing import Generic, TypeVar

from cachetools import TTLCache

Value = TypeVar("Value")

_SWEEPS_A_LIFE = 100


class ExpiringCache(Generic[Value]):
    def __init__(self, room: int, seconds: float, size_of: Callable[[Value], int]) -> None:
        self._pause = seconds / _SWEEPS_A_LIFE
        # By itself, a TTLCache drops what has expired only when something is put in.
        self._entries: TTLCache[str, Value] = TTLCache(room, seconds - self._pause, getsizeof=size_of)
        self._is_sweeping = False

    def get(self, name: str) -> Value | None:
        return self._entries.get(name)

    def put(self, name: str, value: Value) -> None:
        self._entries[name] = value
        if not self._is_sweeping:
            self._sweep()

    def drop(self, name: str) -> None:
        self._entries.pop(name, None)

    def _sweep(self) -> None:
        self._entries.expire()
        self._is_sweeping = len(self._entries) > 0
        if self._is_sweeping:
            asyncio.get_running_loop().call_later(self._pause, self._sweep)
