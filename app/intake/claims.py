"""A claim is one source's word on one field, with the caller's words that it rests on."""

from dataclasses import dataclass
from typing import Any

from app.intake.fields import ACCIDENT_TIME, BY_FORM_KEY, INJURY, FieldSpec
from app.intake.hearing import answered_question, interval_of, open_message
from app.intake.reader import Reading
from app.intake.text import Span, plain
from app.intake.time import Interval, read_time
from projections.conversation import Conversation, Message
from projections.events.attempt import Violation
from projections.events.session import Evidence, FieldValue

_QUOTABLE_MESSAGES = 24
_MOST_FACTS = 40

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


@dataclass(frozen=True, slots=True)
class Claim:
    value: FieldValue | None
    evidence: Evidence
    said_at: int
    sure: bool
    """The reader is sure; or, from a model, the value is free text in the caller's own words."""
    interval: Interval | None = None

    def agrees_with(self, other: "Claim") -> bool:
        if self.interval and other.interval:
            return self.interval.overlaps(other.interval)
        return self.value == other.value


class _Dropped(Exception):
    pass


def reader_claims(reading: Reading, message: Message) -> dict[str, Claim]:
    claims = {
        key: _claim(finding.value, message, finding.span, finding.sure)
        for key, finding in reading.facts.items()
    }
    time = reading.time
    if time and time.status == "past" and time.interval and (message.observed_at or not time.relative):
        claims[ACCIDENT_TIME] = _time_claim(time.interval, message, time.span, time.sure)
    return claims


def model_claims(facts: list[Any], conversation: Conversation) -> tuple[dict[str, Claim], list[Violation]]:
    """The facts that hold up, by business key, and why each of the others was dropped."""
    claims: dict[str, Claim] = {}
    dropped: list[Violation] = []
    # However long the list, an injury in it is seen.
    injury_first = sorted(
        facts, key=lambda fact: not isinstance(fact, dict) or fact.get("key") != "has_injury"
    )
    for fact in injury_first[:_MOST_FACTS]:
        try:
            key, claim = _checked(fact, conversation)
        except _Dropped as reason:
            dropped.append(Violation(*reason.args))
            continue
        if not (key == INJURY and key in claims and claims[key].value is True):
            claims[key] = claim
    return claims, dropped


def _checked(fact: Any, conversation: Conversation) -> tuple[str, Claim]:
    name = fact.get("key") if isinstance(fact, dict) else None
    spec = BY_FORM_KEY.get(name) if isinstance(name, str) else None
    if spec is None:
        raise _Dropped("unknown_key", "有一条事实的 key 不是表单字段。")
    message, span = _find(fact.get("quote"), conversation, spec)
    if spec.key == ACCIDENT_TIME:
        claim = _resolved(message, span, conversation)
    else:
        claim = _valued(fact.get("value"), spec, message, span)
    if _is_outdated(spec.key, claim, conversation):
        raise _Dropped("outdated_quote", f"{name} 的引文早于该字段的最近一次变更。")
    return spec.key, claim


def _find(quote: object, conversation: Conversation, spec: FieldSpec) -> tuple[Message, Span]:
    for message in reversed(conversation.messages[-_QUOTABLE_MESSAGES:]):
        if message.role == "caller" and not message.client_event and (span := _span_in(message, quote)):
            return message, span
    raise _Dropped("quote_not_found", f"{spec.form_key} 的引文不是用户的原话。")


def _span_in(message: Message, words: object) -> Span | None:
    wanted = plain(words).text.strip(",.;!?。、") if isinstance(words, str) else ""
    said = plain(message.line.text if message.line else "")
    start = said.text.rfind(wanted) if wanted else -1
    return said.span(start, start + len(wanted)) if start >= 0 else None


def _valued(raw: object, spec: FieldSpec, message: Message, span: Span) -> Claim:
    try:
        value = spec.parse(raw)
    except ValueError:
        raise _Dropped("invalid_value", f"{spec.form_key} 的值不符合该字段的类型。") from None
    own_words = _span_in(message, value) if spec.free_text else None
    return _claim(value, message, own_words or span, own_words is not None)


def _resolved(message: Message, span: Span, conversation: Conversation) -> Claim:
    """Only the quote counts, and it is resolved against the clock of the message that holds it."""
    text, heard_at = message.text or "", message.heard_at
    question = answered_question(conversation)
    within = (
        interval_of(conversation.fields.get(ACCIDENT_TIME))
        if question and question.kind == "narrow"
        else None
    )
    # A quote may clip its phrase (半小时前 of 一个半小时前), so the reading of the whole message comes first.
    time = read_time(text, heard_at, asked=True, within=within)
    if time is None or time.span[1] <= span[0] or span[1] <= time.span[0]:
        time = read_time(text[slice(*span)], heard_at, asked=True, within=within)
    else:
        span = time.span
    if time is None or time.interval is None:
        raise _Dropped("unclear_time", "accident_time 的引文里没有明确的时间。")
    if time.status == "future":
        raise _Dropped("future_time", "accident_time 的引文是将来的时间。")
    if time.relative and message.observed_at is None:
        raise _Dropped("no_time_baseline", "accident_time 是相对时间，而那条消息没有可靠的接收时间。")
    return _time_claim(time.interval, message, span, sure=False)


def _is_outdated(key: str, claim: Claim, conversation: Conversation) -> bool:
    if key == INJURY and claim.value is True:
        # The reader may have misread this very message, so only a later word on injury outdates it.
        current = conversation.fields.get(INJURY)
        misread = current and current.source == "reader" and current.evidence and current.evidence.seq
        if claim.evidence.seq in (misread, open_message(conversation).seq):
            return False
    return conversation.written_after(key, claim.said_at)


def _claim(value: FieldValue | None, message: Message, span: Span, sure: bool) -> Claim:
    return Claim(value, Evidence(seq=message.seq, span=span), message.said_at, sure)


def _time_claim(interval: Interval, message: Message, span: Span, sure: bool) -> Claim:
    evidence = Evidence(seq=message.seq, span=span)
    return Claim(interval.middle.isoformat(), evidence, message.said_at, sure, interval)
