"""What every kind of case has: a name, a way to run, and a result."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Literal, NamedTuple

from pydantic import BaseModel, BeforeValidator, ConfigDict

from app.backends.native import NativeBackend
from app.intake.text import plain
from app.settings import Settings
from projections.events.attempt import Attempt

Verdict = Literal["right", "asked_again", "wrong", "skipped"]

AS_TYPED = BeforeValidator(lambda word: plain(word).text if isinstance(word, str) else word)
"""For a keyword: its case, its width and the spaces around it do not matter."""


class Miss(NamedTuple):
    verdict: Literal["asked_again", "wrong"]
    why: str


@dataclass(frozen=True, slots=True)
class Result:
    misses: Sequence[Miss] = ()
    attempts: Sequence[Attempt] = ()
    transcript: Sequence[str] = ()
    """What led to the misses."""
    failure: str | None = None
    """The error code, if the model gave nothing usable."""
    skipped: bool = False

    @property
    def verdict(self) -> Verdict:
        if self.skipped:
            return "skipped"
        if any(miss.verdict == "wrong" for miss in self.misses):
            return "wrong"
        return "asked_again" if self.misses else "right"


@dataclass(frozen=True, slots=True)
class Subject:
    """What is being scored."""

    settings: Settings
    backend: NativeBackend

    @property
    def rules(self) -> NativeBackend:
        return replace(self.backend, model=None)

    @property
    def label(self) -> str:
        folder = self.settings.prompts_dir
        return f"{self.backend.name} with {folder}" if folder else self.backend.name


class Strict(BaseModel):
    """A misspelt key must not become a check that never runs."""

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)


class Case(Strict, ABC):
    kind: ClassVar[str]
    marker: ClassVar[str]
    """The key that tells a record of this kind from the others."""

    name: str = ""
    needs_model: bool = False
    note: str | None = None

    @property
    def title(self) -> str:
        return self.name

    @abstractmethod
    async def run(self, subject: Subject) -> Result: ...
