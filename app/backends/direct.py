"""What setting fields directly does to a conversation."""

from collections.abc import Sequence
from datetime import datetime

from app.backends.outcome import split_values
from app.intake import handoffs
from app.intake.fields import ACCIDENT_TIME, FIELDS
from app.intake.fills import is_injury
from app.intake.values import past_instant
from app.intake.wording import Wording
from projections.conversation import Conversation
from projections.events.session import FieldsSet, Fill, SetWords, Source


def stated_fill(key: str, raw: object, source: Source, now: datetime) -> Fill:
    """A value that another system states. Raises ValueError if the field cannot take it."""
    fill = Fill(key=key, status="confirmed", source=source, value=FIELDS[key].parse(raw))
    if key != ACCIDENT_TIME:
        return fill
    instant = past_instant(str(fill.value), now)
    exactly = {"value": instant.isoformat(), "earliest": instant, "latest": instant, "precision": "minute"}
    return fill.model_copy(update=exactly)


def fields_set(
    conversation: Conversation, fills: Sequence[Fill], wording: Wording, **client_words: str | None
) -> FieldsSet:
    restated = tuple(
        fill.key
        for fill in fills
        if (conversation.status(fill.key), conversation.confirmed(fill.key)) == (fill.status, fill.value)
    )
    changes, private = split_values(tuple(fill for fill in fills if fill.key not in restated))
    stage, reason, reply = conversation.stage, None, ""
    if any(map(is_injury, fills)) and stage != handoffs.INJURY.to:
        stage, reason, _ = handoffs.INJURY
        reply = wording.arrival(stage, reason)
    words = SetWords(values=private, reply=reply, **client_words)
    return FieldsSet(fills=changes, restated=restated, stage=stage, reason=reason, sealed=words)
