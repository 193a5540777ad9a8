"""What a case expects of fields, and whether a value meets it."""

import re
from collections.abc import Iterator, Mapping
from datetime import datetime, time, timedelta
from typing import Annotated, Any

from pydantic import AfterValidator

from app.evaluation.case import Miss
from app.intake.fields import ACCIDENT_TIME, FIELDS
from app.intake.text import plain
from app.intake.values import in_zone, parse_instant
from projections.events.session import FieldValue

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


def known_key(key: str) -> str:
    if key not in FIELDS:
        raise ValueError(f"no field has the key {key!r}; the keys are {', '.join(FIELDS)}")
    return key


def parsed_values(values: Mapping[str, Any]) -> dict[str, FieldValue]:
    parsed: dict[str, FieldValue] = {}
    for key, raw in values.items():
        try:
            if key == ACCIDENT_TIME:
                parsed[key] = "..".join(_checked_instant(end.strip()) for end in str(raw).split("..", 1))
            else:
                parsed[key] = FIELDS[key].parse(raw)
        except ValueError as error:
            raise ValueError(f"{key}: {error}") from None
    return parsed


Instant = Annotated[str, AfterValidator(_checked_instant)]
Key = Annotated[str, AfterValidator(known_key)]
Values = Annotated[dict[Key, Any], AfterValidator(parsed_values)]


def meets(key: str, value: FieldValue | None, expected: FieldValue, today: datetime) -> bool:
    if key == ACCIDENT_TIME:
        ends = [instant(end, today) for end in str(expected).split("..")]
        return ends[0] - _MINUTE <= datetime.fromisoformat(str(value)) <= ends[-1] + _MINUTE
    if FIELDS[key].free_text:
        # Two good models may cut the caller's words in different places.
        return plain(str(expected)).text in plain(str(value)).text
    return value == expected


def false_values(
    got: Mapping[str, FieldValue | None], expected: Mapping[str, FieldValue], today: datetime
) -> Iterator[Miss]:
    for key, value in got.items():
        if key not in expected:
            yield Miss("wrong", f"{key} is {shown(value)}, which the caller did not say", is_false_value=True)
        elif not meets(key, value, expected[key], today):
            why = f"{key} is {shown(value)}, expected {shown(expected[key])}"
            yield Miss("wrong", why, is_false_value=True)


def shown(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else "absent" if value is None else str(value)
