"""Sets fields directly. It takes no lock, so it never waits for a turn."""

from collections.abc import Mapping
from datetime import datetime

from app.backends.direct import fields_set, stated_fill
from app.errors import Code, Problem
from app.intake.fields import FIELDS
from app.services.limits import require_room
from app.services.runs import Committed, Idempotency, Write, commit, starting
from app.services.service import Service
from app.store.log import Snapshot
from projections.conversation import Conversation
from projections.events import Event
from projections.events.session import FieldsSet, Fill
from projections.session import Session


async def set_info(service: Service, write: Write, values: Mapping[str, object]) -> Committed[FieldsSet]:
    """All of the values are set, or none. None clears a field."""
    fills = parse_values(values, service.now())
    idempotency = Idempotency(service.log, write, FieldsSet, values)

    def plan(snapshot: Snapshot[Session]) -> list[Event]:
        session = snapshot.state
        if idempotency.earlier(session):
            return []
        conversation = session.live or Conversation(session.conversations + 1)
        event = fields_set(conversation, fills, service.wording, **idempotency.client_words())
        events = [*starting(session), event.model_copy(update={"request_key": idempotency.key})]
        require_room(service.settings, snapshot, events)
        return events

    snapshot, events = await commit(service.log, await service.session(write.session_id), write.actor, plan)
    return await idempotency.answer(snapshot, events, FieldsSet)


def parse_values(values: Mapping[str, object], now: datetime) -> list[Fill]:
    if unknown := [key for key in values if key not in FIELDS]:
        named = ", ".join(repr(key[:40]) for key in unknown[:5])
        raise Problem(Code.UNKNOWN_FIELD, f"No field has the key {named}. The keys are {', '.join(FIELDS)}.")
    fills: dict[str, Fill] = {}
    errors: list[str] = []
    for key, raw in values.items():
        try:
            fills[key] = _parsed(key, raw, now)
        except ValueError as error:
            errors.append(f"{key}: {error}.")
    for whole in list(fills.values()):
        if (tail_key := FIELDS[whole.key].tail_key) and whole.value is not None:
            tail = _parsed(tail_key, str(whole.value)[-4:], now)
            if fills.setdefault(tail_key, tail) != tail:
                errors.append(f"{tail_key}: it is not the end of {whole.key}.")
    if errors:
        raise Problem(Code.INVALID_VALUE, " ".join(errors))
    return list(fills.values())


def _parsed(key: str, raw: object, now: datetime) -> Fill:
    if raw is None:
        return Fill(key=key, status="unknown", source="set_info")
    return stated_fill(key, raw, "set_info", now)
