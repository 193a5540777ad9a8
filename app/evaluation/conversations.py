"""Cases that are whole turns: golden conversations, and single messages with the right action."""

from collections import Counter
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from app.evaluation.case import AS_TYPED, Case, Result, Strict, Subject
from app.evaluation.expectations import Instant
from app.evaluation.script import Script, Scripted
from app.evaluation.steps import CaseStep, Text
from app.flows.loading import shipped
from app.intake.flow import FINISHED, INJURED, OUT_OF_SCOPE, TO_A_PERSON, Flow
from projections.events.session import FIRST_FLOW, Question, TurnCompleted, TurnWords

_ACCIDENT = shipped(FIRST_FLOW)
_COLLECTING = _ACCIDENT.first_stage.code
_KEYS = {
    "injury": "ywrysw",
    "vehicle_count": "jdcsl",
    "non_motor": "ywfjdc",
    "at_scene": "sfsgxc",
    "time": "sgfssj",
}
_HANDOFFS = {
    **dict.fromkeys(_ACCIDENT.handoffs, OUT_OF_SCOPE),
    "injury": INJURED,
    "human_requested": TO_A_PERSON,
}
Topic = Literal["injury", "vehicle_count", "non_motor", "at_scene", "time"]


class Golden(Scripted, Case):
    kind = "conversation"
    marker = "steps"

    steps: tuple[CaseStep, ...] = Field(min_length=1)

    async def run(self, subject: Subject) -> Result:
        script = Script(self, subject)
        await script.open()
        await script.play(self.steps)
        if not self.after and script.offline.conversation.stage == FINISHED:
            script.tally += _cost_of_report(script)
        return script.result()


def _cost_of_report(script: Script) -> Counter[str]:
    turns = [each.event for each in script.offline.events if isinstance(each.event, TurnCompleted)]
    return Counter(
        reports=1,
        turns=len(turns),
        readBacks=sum(turn.question is not None and turn.question.kind == "read_back" for turn in turns),
        calls=len(script.attempts),
        tokens=sum((call.prompt_tokens or 0) + (call.completion_tokens or 0) for call in script.attempts),
    )


class _Time(Strict):
    said: str | None = None
    status: str | None = None
    earliest: Instant | None = None
    latest: Instant | None = None


class _Facts(Strict):
    injury: bool | None = None
    vehicle_count: int | None = None
    non_motor: bool | None = None
    at_scene: bool | None = None
    time: _Time | None = None

    def by_key(self) -> dict[str, Any]:
        time = self.time
        span = f"{time.earliest}..{time.latest}" if time and time.earliest and time.latest else None
        values = {**self.model_dump(), "time": span}
        return {_KEYS[topic]: value for topic, value in values.items() if value is not None}


class OneMessage(Scripted, Case):
    kind = "message"
    marker = "action"

    flow: Literal["accident"] = "accident"
    id: str | None = None
    text: Text
    observed_at: Instant
    pending_question: Topic | None = None
    prior: _Facts = _Facts()
    expect: _Facts
    action: Annotated[Literal["continue", "clarify", "handoff"], AS_TYPED]
    reason: str | None = None
    extra: dict[str, Any] = Field(default_factory=dict)
    tags: tuple[str, ...] = ()

    @model_validator(mode="after")
    def _has_a_known_reason(self) -> Self:
        reasons = {"handoff": [*_HANDOFFS], "clarify": [*_KEYS, *_ACCIDENT.handoffs]}.get(self.action)
        if reasons and self.reason not in reasons:
            raise ValueError(f"the `reason` to {self.action} must be one of {', '.join(reasons)}")
        self._step()
        return self

    @property
    def title(self) -> str:
        return self.name or self.text

    async def run(self, subject: Subject) -> Result:
        script = Script(self, subject)
        if prior := {key: str(value).split("..")[0] for key, value in self.prior.by_key().items()}:
            await script.play([CaseStep(set=prior, at=self.observed_at)])
        start = script.message(CaseStep(event="start", at=self.observed_at))
        script.offline.record(start, script.now)
        script.offline.record(self._asking(start.run, script.flow), script.now)
        await script.open()
        await script.play([self._step()])
        return script.result()

    def _asking(self, run: str, flow: Flow) -> TurnCompleted:
        key = _KEYS[self.pending_question] if self.pending_question else None
        return TurnCompleted(
            run=run,
            stage=_COLLECTING,
            question=Question(kind="ask", keys=(key,)) if key else None,
            provider="rules",
            sealed=TurnWords(reply=((key and flow.fields[key].ask) or flow.greeting).zh),
        )

    def _step(self) -> CaseStep:
        reason = self.reason or ""
        labelled = {key for topic, key in _KEYS.items() if topic != "time" or self.expect.time is None}
        return CaseStep(
            say=self.text,
            at=self.observed_at,
            stage=_HANDOFFS[reason] if self.action == "handoff" else _COLLECTING,
            reason=reason if self.action == "handoff" else None,
            asks=_KEYS.get(reason, reason) if self.action == "clarify" else None,
            confirmed=self.expect.by_key(),
            may=tuple(key for key in _ACCIDENT.fields if key not in labelled),
        )
