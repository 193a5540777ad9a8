"""The record of one call to a model."""

from typing import Literal, NamedTuple

from projections.events.base import Event, Frozen


class Template(Frozen):
    """Fixed prompt text, stored once under its digest."""

    template: str


class Written(Frozen):
    """One chat message: the concatenation of its templates and literal strings."""

    role: Literal["system", "user", "assistant"]
    parts: tuple[Template | str, ...]


class Quoted(Frozen):
    """One chat message for each of these events, so that history is not stored again on every turn."""

    events: tuple[int, ...]
    tagged: bool = False
    """Whether replies start with their state tag."""
    joined: bool = False
    """Whether neighbours of one role are one message, with a line for each."""


Segment = Written | Quoted


class Violation(NamedTuple):
    code: str
    message: str
    """In Chinese, since a repair prompt shows it to the model."""


class Attempt(Frozen):
    purpose: str
    model: str
    prompt: str
    """The prompt's name and version: `extraction@1`."""
    ms: int
    status: Literal["accepted", "rejected", "failed"] = "accepted"
    """Rejected: the output failed a check. Failed: the call gave no output."""
    repair: bool = False
    violations: tuple[str, ...] = ()
    """An accepted attempt lists the parts that code dropped. A failed one names the error."""
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class Exchange(Frozen):
    """The sealed side of an attempt."""

    request: tuple[Segment, ...]
    digest: str
    output_schema: Template | None = None
    output: str | None = None
    problems: tuple[str, ...] = ()
    """What each violation was, in words."""


class RunWords(Frozen):
    exchanges: tuple[Exchange, ...] = ()


class RunClosed(Event):
    """Ends a run, and holds its attempts."""

    run: str
    attempts: tuple[Attempt, ...] = ()
    failure: str | None = None
    """The error code."""
    sealed: RunWords | None = None
