"""One message as people really say it, with the true values. It is played as a whole turn."""

from collections import Counter
from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, ValidationInfo

from app.evaluation.case import AS_TYPED, Case, Miss, Result, Subject
from app.evaluation.expectations import Instant, false_values, known_key, meets, parsed_values, shown
from app.evaluation.script import Script, Scripted
from app.evaluation.steps import CaseStep, Text
from app.flows.loading import shipped
from app.intake.flow import INJURED
from projections.conversation import Conversation
from projections.events.session import FIRST_FLOW, FieldValue

_ACCIDENT = shipped(FIRST_FLOW)
_INJURY = _ACCIDENT.injury
_TIME = "sgfssj"
_START = CaseStep(event="start")
_OPENINGS = {
    None: (),
    "injury_asked": (_START,),
    "no_injury_confirmed": (_START, CaseStep(say="没有", confirmed={_INJURY: False})),
}


def _true_values(labels: Mapping[str, Any], info: ValidationInfo) -> dict[str, FieldValue | None]:
    by_key = {known_key(_TIME if key == "time" else key, info): raw for key, raw in labels.items()}
    stated = parsed_values({key: raw for key, raw in by_key.items() if raw is not None}, info)
    return {key: stated.get(key) for key in by_key}


class Speech(Case):
    kind = "speech"
    marker = "kind"

    text: Text
    sort: str = Field(alias="kind")
    """What makes the message hard."""
    expect: Annotated[dict[str, Any], Field(min_length=1), AfterValidator(_true_values)]
    """None says that nothing may be confirmed. Fields that are not named are not judged."""
    when: Annotated[Literal["injury_asked", "no_injury_confirmed"] | None, AS_TYPED] = None
    observed_at: Instant = "2026-10-20 14:30"

    @classmethod
    def is_kind_of(cls, fields: Mapping[str, Any]) -> bool:
        # A time sentence may carry a `kind` of its own.
        return super().is_kind_of(fields) and not isinstance(fields.get("expect"), str)

    @property
    def title(self) -> str:
        return self.name or f"{self.sort}: {self.text}"

    async def run(self, subject: Subject) -> Result:
        script = Script(Scripted(starts=self.observed_at, after=_OPENINGS[self.when]), subject)
        await script.open()
        before = script.offline.conversation
        if not script.misses:
            await script.act(CaseStep(say=self.text, at=self.observed_at))
        after = script.offline.conversation
        for key, truth in self.expect.items():
            script.misses += _misses(key, truth, before, after, script.start)
            script.tally += _tally(key, truth, after, script.start)
        if after.stage == INJURED and self.expect.get(_INJURY) is not True:
            script.misses.append(Miss("wrong", f"false hand-off: stage {INJURED}"))
        return script.result()


def _misses(
    key: str, truth: FieldValue | None, before: Conversation, after: Conversation, today: datetime
) -> Iterator[Miss]:
    if after.confirmed(key) not in (None, before.confirmed(key)):
        yield from false_values(
            _ACCIDENT, {key: after.confirmed(key)}, {} if truth is None else {key: truth}, today
        )
    if key == _INJURY and truth is True:
        if after.stage != INJURED:
            is_asked = after.question is not None and _INJURY in after.question.keys
            why = "the injury is asked about" if is_asked else "the injury is missed"
            yield Miss("asked_again" if is_asked else "wrong", why)
    elif truth is not None and not _holds(key, truth, after, today):
        yield Miss("asked_again", f"{key} is {after.status(key)}, expected {shown(truth)}")
    elif truth is None and after.status(key) == "candidate":
        yield Miss("asked_again", f"{key} is read back as {shown(after.fields[key].value)}")


def _tally(key: str, truth: FieldValue | None, after: Conversation, today: datetime) -> Counter[str]:
    if key == _INJURY and truth is True:
        # The first question is about injury whatever was said, so only a follow-up shows that it was noticed.
        question = after.question
        is_followed_up = question is not None and question.kind != "ask" and _INJURY in question.keys
        return Counter(injuries=1, injuriesMissed=not (after.stage == INJURED or is_followed_up))
    if truth is None:
        return Counter()
    return Counter(stated=1, takenOrReadBack=_holds(key, truth, after, today))


def _holds(key: str, truth: FieldValue, after: Conversation, today: datetime) -> bool:
    """Whether the true value is confirmed, or waits for the caller's yes."""
    has_value = after.status(key) in ("confirmed", "candidate")
    return has_value and meets(_ACCIDENT.fields[key], after.fields[key].value, truth, today)
