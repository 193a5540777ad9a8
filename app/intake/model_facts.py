"""A model's facts become claims only if the caller's own words bear them out."""

import re
from typing import Any

from app.intake.claims import Claim
from app.intake.fields import ACCIDENT_TIME, BY_FORM_KEY, INJURY, VEHICLE_COUNT, FieldSpec
from app.intake.hearing import REMEMBERED_MESSAGES, answers, interval_of, open_message
from app.intake.text import Plain, Span, plain
from app.intake.time import read_time
from projections.conversation import Conversation, Message
from projections.events.attempt import Violation

_MOST_FACTS = 40
_COLLISION = re.compile("追.?尾|[撞碰刮蹭剐]")
_COUNTS = re.compile("[0-9一二两三四五六七八九十俩仨][辆台部个车]|[俩仨]|[单双][方车]|自己|[就有]我")

FACTS_SCHEMA = {
    "type": "object",
    "properties": {
        "facts": {
            "type": "array",
            "items": {
                "type": "object",
                "properties": {
                    "key": {"type": "string", "enum": list(BY_FORM_KEY)},
                    "value": {"anyOf": [{"type": "boolean"}, {"type": "integer"}, {"type": "string"}]},
                    "quote": {"type": "string"},
                },
                "required": ["key", "value", "quote"],
                "additionalProperties": False,
            },
        }
    },
    "required": ["facts"],
    "additionalProperties": False,
}


class _Dropped(Exception):
    """Its arguments are those of a Violation."""


def model_claims(facts: list[Any], conversation: Conversation) -> tuple[dict[str, Claim], list[Violation]]:
    """The facts that hold up, by business key, and why each of the others was dropped."""
    # Quotes are of the text as the model saw it, whose spans are those of the original.
    quotable = [
        (message, plain(message.line.text))
        for message in reversed(conversation.messages[-REMEMBERED_MESSAGES:])
        if message.role == "caller" and message.line and not message.client_event
    ]
    claims: dict[str, Claim] = {}
    dropped: list[Violation] = []
    # However long the list, an injury in it is seen.
    for fact in sorted(facts, key=_is_about_injury, reverse=True)[:_MOST_FACTS]:
        try:
            claim = _checked(fact, quotable, conversation)
        except _Dropped as reason:
            dropped.append(Violation(*reason.args))
            continue
        if not (claim.key == INJURY and INJURY in claims and claims[INJURY].value is True):
            claims[claim.key] = claim
    return claims, dropped


def _is_about_injury(fact: Any) -> bool:
    return isinstance(fact, dict) and fact.get("key") == "has_injury" and fact.get("value") is not False


def _checked(fact: Any, quotable: list[tuple[Message, Plain]], conversation: Conversation) -> Claim:
    name = fact.get("key") if isinstance(fact, dict) else None
    spec = BY_FORM_KEY.get(name) if isinstance(name, str) else None
    if spec is None:
        raise _Dropped("unknown_key", "有一条事实的 key 不是表单字段。")
    quote = _sought(fact.get("quote"))
    found = next(
        ((message, said, span) for message, said in quotable if (span := _span_of(quote, said))), None
    )
    if found is None:
        raise _Dropped("quote_not_found", f"{name} 的引文不是用户的原话。")
    message, said, span = found
    if spec.key == ACCIDENT_TIME:
        claim = _resolved(message, span, conversation)
    else:
        claim = _valued(fact.get("value"), spec, message, said, span)
    if spec.key == VEHICLE_COUNT and _COLLISION.search(quote) and not _COUNTS.search(quote):
        raise _Dropped("inferred_count", "vehicle_count 不能从事故经过推断。")
    if _is_outdated(claim, conversation):
        raise _Dropped("outdated_quote", f"{name} 的引文早于该字段的最近一次变更。")
    return claim


def _sought(words: object) -> str:
    return plain(words).text.strip(",.;!?。、") if isinstance(words, str) else ""


def _span_of(words: str, said: Plain) -> Span | None:
    start = said.text.rfind(words) if words else -1
    return said.span(start, start + len(words)) if start >= 0 else None


def _valued(raw: object, spec: FieldSpec, message: Message, said: Plain, span: Span) -> Claim:
    try:
        value = spec.parse(raw)
        # One character is in almost any message, and says nothing.
        own = _span_of(words, said) if spec.free_text and len(words := _sought(value)) > 1 else None
        if own:
            value = spec.parse((message.text or "")[slice(*own)])
    except ValueError:
        raise _Dropped("invalid_value", f"{spec.form_key} 的值不符合该字段的类型。") from None
    return Claim(spec.key, value, message, own or span, sure=own is not None)


def _resolved(message: Message, span: Span, conversation: Conversation) -> Claim:
    """Only the quote counts, and it is resolved against the clock of the message that holds it."""
    text, heard_at = message.text or "", message.heard_at
    narrows = answers(conversation, "narrow") and message.seq == open_message(conversation).seq
    within = interval_of(conversation.fields.get(ACCIDENT_TIME)) if narrows else None
    # A quote may clip its phrase (半小时前 of 一个半小时前), so the reading of the whole message comes first.
    time = read_time(text, heard_at, asked=True, within=within)
    if time and time.interval and time.span[0] < span[1] and span[0] < time.span[1]:
        span = time.span
    else:
        time = read_time(text[slice(*span)], heard_at, asked=True, within=within)
    if time is None or time.interval is None:
        raise _Dropped("unclear_time", "accident_time 的引文里没有明确的时间。")
    if time.status == "future":
        raise _Dropped("future_time", "accident_time 的引文是将来的时间。")
    if time.relative and message.observed_at is None:
        raise _Dropped("no_time_baseline", "accident_time 是相对时间，而那条消息没有可靠的接收时间。")
    return Claim.of_time(time.interval, message, span, sure=False)


def _is_outdated(claim: Claim, conversation: Conversation) -> bool:
    if claim.key == INJURY and claim.value is True:
        # The reader may have misread this very message, so only a later word on injury outdates it.
        held = conversation.fields.get(INJURY)
        misread = held and held.source == "reader" and held.evidence and held.evidence.seq
        if claim.message.seq in (misread, open_message(conversation).seq):
            return False
    return conversation.written_after(claim.key, claim.message.said_at)
