"""What every kind of case has: a name, a way to run, and a result."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Literal, NamedTuple

from pydantic import BaseModel, BeforeValidator, ConfigDict

from app.backends.native import NativeBackend
from app.evaluation.answers import AnswerFile, WrittenModel
from app.flows.catalogue import Flows, configured_flows
from app.intake.text import plain
from app.settings import Settings
from projections.events.attempt import Attempt

Verdict = Literal["right", "asked_again", "wrong", "skipped"]

AS_TYPED = BeforeValidator(lambda word: plain(word).text if isinstance(word, str) else word)
"""For a keyword: its case, its width and the spaces around it do not matter."""


class Miss(NamedTuple):
    verdict: Literal["asked_again", "wrong"]
    why: str
    is_false_value: bool = False


@dataclass(frozen=True, slots=True)
class Result:
    misses: Sequence[Miss] = ()
    attempts: Sequence[Attempt] = ()
    transcript: Sequence[str] = ()
    """What led to the misses."""
    failure: str | None = None
    """The error code, if the model gave nothing usable."""
    skipped: bool = False
    tally: Mapping[str, int] = field(default_factory=dict)
    """Counts that a run adds up, such as the turns of a finished report."""

    @property
    def verdict(self) -> Verdict:
        if self.skipped:
            return "skipped"
        if any(miss.verdict == "wrong" for miss in self.misses):
            return "wrong"
        return "asked_again" if self.misses else "right"


@dataclass(frozen=True)
class Subject:
    """What is being scored."""

    settings: Settings
    backend: NativeBackend
    written: AnswerFile | None = None
    """Answers in the place of the backend's model."""

    @cached_property
    def flows(self) -> Flows:
        return configured_flows(self.settings)

    @property
    def has_model(self) -> bool:
        return self.written is not None or self.backend.model is not None

    def backend_in(self, situation: object) -> NativeBackend:
        """For one turn. The situation is what the case has done so far, and never what it expects."""
        if self.written is None:
            return self.backend
        return replace(self.backend, model=WrittenModel(self.written, situation))

    @property
    def rules(self) -> NativeBackend:
        return replace(self.backend, model=None)

    def label(self, name: str | None = None) -> str:
        name, folder = name or self.backend.name, self.settings.prompts_dir
        return f"{name} with {folder}" if folder else name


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

    @classmethod
    def is_kind_of(cls, fields: Mapping[str, Any]) -> bool:
        return cls.marker in fields

    @property
    def title(self) -> str:
        return self.name

    @abstractmethod
    async def run(self, subject: Subject) -> Result: ...
