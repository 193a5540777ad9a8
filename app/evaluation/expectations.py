"""What a case expects of fields, and whether a value meets it."""

import re
from collections.abc import Iterator, Mapping
from datetime import datetime, time, timedelta
from typing import Annotated, Any

from pydantic import AfterValidator, ValidationInfo

from app.evaluation.case import Miss
from app.flows.loading import shipped
from app.intake.flow import Field, Flow
from app.intake.text import plain
from app.intake.values import in_zone, parse_instant
from projections.events.session import FIRST_FLOW, FieldValue

_MINUTE = timedelta(minutes=1)


def instant(text: str, today: datetime) -> datetime:
    """A date and a time, or a time of day alone."""
    if re.search("[-/.年]", text):
        return in_zone(parse_instant(text), today.tzinfo)
    try:
        clock = time.fromisoformat(":".join(part.zfill(2) for part in plain(text).text.split(":")))
    except ValueError:
        raise ValueError("expected a time such as 14:30 or 2026-10-20 14:30") from None
    return datetime.combine(today.date(), clock, today.tzinfo)


def _checked_instant(text: str) -> str:
    instant(text, datetime.fromisoformat("2000-01-01T00:00Z"))
    return text


def flow_in(info: ValidationInfo) -> Flow:
    """The flow of the case that is being read."""
    return info.context or shipped(FIRST_FLOW)


def known_key(key: str, info: ValidationInfo) -> str:
    fields = flow_in(info).fields
    if key not in fields:
        raise ValueError(f"no field has the key {key!r}; the keys are {', '.join(fields)}")
    return key


def parsed_values(values: Mapping[str, Any], info: ValidationInfo) -> dict[str, FieldValue]:
    parsed: dict[str, FieldValue] = {}
    for key, raw in values.items():
        field = flow_in(info).fields[key]
        try:
            if field.type == "time":
                parsed[key] = "..".join(_checked_instant(end.strip()) for end in str(raw).split("..", 1))
            else:
                parsed[key] = field.parse(raw)
        except ValueError as error:
            raise ValueError(f"{key}: {error}") from None
    return parsed


Instant = Annotated[str, AfterValidator(_checked_instant)]
Key = Annotated[str, AfterValidator(known_key)]
Values = Annotated[dict[Key, Any], AfterValidator(parsed_values)]


def meets(field: Field, value: FieldValue | None, expected: FieldValue, today: datetime) -> bool:
    if field.type == "time":
        ends = [instant(end, today) for end in str(expected).split("..")]
        return ends[0] - _MINUTE <= datetime.fromisoformat(str(value)) <= ends[-1] + _MINUTE
    if field.type == "text":
        # Two good models may cut the caller's words in different places.
        return plain(str(expected)).text in plain(str(value)).text
    return value == expected


def false_values(
    flow: Flow, got: Mapping[str, FieldValue | None], expected: Mapping[str, FieldValue], today: datetime
) -> Iterator[Miss]:
    for key, value in got.items():
        if key not in expected:
            yield Miss("wrong", f"{key} is {shown(value)}, which the caller did not say", is_false_value=True)
        elif not meets(flow.fields[key], value, expected[key], today):
            why = f"{key} is {shown(value)}, expected {shown(expected[key])}"
            yield Miss("wrong", why, is_false_value=True)


def shown(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else "absent" if value is None else str(value)
