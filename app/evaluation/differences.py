"""How a rerun's conversation differs from the recorded one."""

from collections.abc import Iterator
from typing import NamedTuple

from app.evaluation.expectations import shown
from app.evaluation.steps import topics
from app.intake.flow import Flow
from projections.conversation import Conversation
from projections.events.session import FieldValue, Status

WITHHELD = "(withheld)"


class Difference(NamedTuple):
    what: str
    """`stage`, `question`, `turn`, or a field's key."""
    recorded: str
    rerun: str


def differences(
    flow: Flow, recorded: Conversation, rerun: Conversation, reveal: bool
) -> Iterator[Difference]:
    if (recorded.stage, recorded.reason) != (rerun.stage, rerun.reason):
        yield Difference(
            "stage", *(f"{side.stage} {side.reason or ''}".strip() for side in (recorded, rerun))
        )
    for key in {**flow.fields, **recorded.fields}:
        sides = _field(recorded, key), _field(rerun, key)
        if sides[0] != sides[1]:
            is_shown = reveal or (key in flow.fields and flow.fields[key].level == "public")
            yield Difference(key, *(_described(*side, is_shown) for side in sides))
    if topics(recorded.question) != topics(rerun.question):
        yield Difference(
            "question", *(" ".join(topics(side.question)) or "none" for side in (recorded, rerun))
        )


def _field(conversation: Conversation, key: str) -> tuple[Status, FieldValue | None]:
    fill = conversation.fields.get(key)
    return conversation.status(key), fill.value if fill else None


def _described(status: Status, value: FieldValue | None, is_shown: bool) -> str:
    return status if value is None else f"{status} {shown(value) if is_shown else WITHHELD}"
