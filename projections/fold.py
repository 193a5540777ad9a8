"""A fold: how the events of one kind of stream add up to a state."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import reduce
from typing import Generic, Literal, TypeVar

from projections.events import Recorded

State = TypeVar("State")
Ref = tuple[Literal["claim", "customer"], str]


@dataclass(frozen=True, slots=True)
class Summary:
    """What lists show of a stream. It is written beside each append."""

    stage: str | None = None
    reason: str | None = None
    flags: tuple[str, ...] = ()
    refs: frozenset[Ref] = frozenset()
    """Stored as keyed digests: they can be searched for, and not read."""


@dataclass(frozen=True)
class Fold(Generic[State]):
    initial: State
    evolve: Callable[[State, Recorded], State]
    summarise: Callable[[State], Summary] = lambda _: Summary()

    def over(self, events: Iterable[Recorded]) -> State:
        return reduce(self.evolve, events, self.initial)


NO_STATE = Fold(None, lambda state, _: state)
"""For a stream that is only appended to."""
