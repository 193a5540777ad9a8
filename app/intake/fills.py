"""Weighs the reader's claims against the model's, and says which fields change."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from app.intake.claims import Claim, reader_claims
from app.intake.fields import ACCIDENT_TIME, AT_SCENE, FIELDS, INJURY, NON_MOTOR, VEHICLE_COUNT
from app.intake.hearing import (
    INTERRUPTIONS,
    answered_question,
    interval_of,
    open_message,
    unchanged_since_asked,
)
from app.intake.reader import Intent, Reading
from projections.conversation import Conversation
from projections.events.session import Doubt, Fill, Source

GUARDED = (INJURY, NON_MOTOR, VEHICLE_COUNT, AT_SCENE)
"""These decide hand-offs, so even a doubt reopens them."""


def fills_for(
    conversation: Conversation, reading: Reading, proposed: Mapping[str, Claim] | None
) -> tuple[Fill, ...]:
    """`proposed` is None where no model read the message."""
    message = open_message(conversation)
    heard = reader_claims(reading, message)
    fills = {fill.key: fill for fill in _answers(conversation, reading)}
    for key in heard.keys() | (proposed or {}).keys():
        fill = _weigh(conversation, reading, key, heard.get(key), proposed)
        if fill and _is_news(fill, conversation.fields.get(key)):
            fills[key] = fill
    # What was written while the turn ran is newer than the message, and wins. Only an injury beats it.
    return tuple(
        fill
        for key in FIELDS
        if (fill := fills.get(key))
        and (is_injury(fill) or not conversation.written_after(key, message.said_at))
    )


def is_injury(fill: Fill | None) -> bool:
    return fill is not None and fill.key == INJURY and fill.value is True


def _answers(conversation: Conversation, reading: Reading) -> Iterator[Fill]:
    """What the caller says of values that the service already has, or has asked for."""
    yield from _verdicts(conversation, reading)
    for key in reading.disputed:
        if conversation.status(key) != "unknown":
            yield Fill(key=key, status="unknown", source="reader")
    for key in reading.unavailable:
        if FIELDS[key].may_be_unavailable and conversation.status(key) in ("unknown", "candidate"):
            yield Fill(key=key, status="unavailable", source="reader")


def _verdicts(conversation: Conversation, reading: Reading) -> Iterator[Fill]:
    question = answered_question(conversation)
    if question is None or question.kind not in ("read_back", "narrow"):
        return
    if question.kind == "read_back":
        accepted = reading.answer == "yes"
    else:
        # A wide time is asked about once. Whatever the caller then says, short of another time, it stands.
        accepted = not (
            reading.time or reading.intents & INTERRUPTIONS or open_message(conversation).client_event
        )
    for key in question.keys:
        if conversation.status(key) != "candidate" or not unchanged_since_asked(conversation, key):
            continue
        if reading.answer == "no":
            # Of several values, a bare no does not say which is wrong.
            if len(question.keys) == 1:
                yield Fill(key=key, status="unknown", source="read_back")
        elif accepted:
            confirmed = {"status": "confirmed", "source": "read_back", "doubt": None}
            yield conversation.fields[key].model_copy(update=confirmed)


def _weigh(
    conversation: Conversation,
    reading: Reading,
    key: str,
    heard: Claim | None,
    proposed: Mapping[str, Claim] | None,
) -> Fill | None:
    offered = proposed.get(key) if proposed else None
    current = conversation.fields[key] if conversation.status(key) == "confirmed" else None
    correcting = Intent.CORRECTION in reading.intents
    if FIELDS[key].free_text:
        if heard and not heard.sure and proposed is not None:
            heard = None
        return _weigh_words(key, heard, offered, None if correcting else current)
    if key == INJURY:
        if heard and heard.value is True and not heard.sure:
            # A stored "hurt" hands off, so a suspicion is kept as a doubt and asked about.
            heard = replace(heard, value=None)
        if offered and offered.value is True and not (heard and heard.value is True):
            return _fill(key, offered, "model", "unbacked")
    if heard and heard.sure:
        return _fill(key, heard, "reader", _doubt_of(conversation, key, heard, offered, correcting))
    if heard and heard.value is None and current and key in GUARDED:
        return current.model_copy(update={"status": "candidate", "source": "reader", "doubt": "unsure"})
    if offered:
        return _fill(key, offered, "model", "unbacked")
    if heard and heard.value is not None and (current is None or correcting or key in GUARDED):
        return _fill(key, heard, "reader", "unsure")
    return None


def _doubt_of(
    conversation: Conversation, key: str, heard: Claim, offered: Claim | None, correcting: bool
) -> Doubt | None:
    """Why a value that the reader is sure of is not confirmed yet, if it is not."""
    if key == INJURY:
        return None
    if offered and offered.evidence.seq == heard.evidence.seq and not offered.agrees_with(heard):
        return "disputed"
    if heard.interval is None:
        return None
    if conversation.status(ACCIDENT_TIME) == "confirmed" and not correcting:
        # Callers say 刚才 of the accident long after they have given its time.
        return "disputed"
    question = answered_question(conversation)
    return "wide" if heard.interval.is_wide and not (question and question.kind == "narrow") else None


def _weigh_words(key: str, heard: Claim | None, offered: Claim | None, kept: Fill | None) -> Fill | None:
    """Two cuts of the caller's words do not disagree, and more words do not replace settled ones."""
    if kept:
        is_new = offered and str(offered.value) not in str(kept.value)
        return _fill(key, offered, "model", "disputed") if offered and is_new else None
    claims: list[tuple[Claim | None, Source]] = [(offered, "model"), (heard, "reader")]
    for claim, source in sorted(claims, key=lambda pair: not (pair[0] and pair[0].sure)):
        if claim and claim.value is not None:
            doubt: Doubt = "unbacked" if source == "model" else "unsure"
            return _fill(key, claim, source, None if claim.sure else doubt)
    return None


def _is_news(fill: Fill, current: Fill | None) -> bool:
    """Whether the fill says more than the field holds."""
    if current is None:
        return True
    new, old = interval_of(fill), interval_of(current)
    if new and old and fill.status == "candidate" and current.status == "confirmed":
        return not new.overlaps(old)
    if fill.value != current.value:
        return True
    if fill.status == "confirmed":
        return current.status != "confirmed"
    # A weaker claim to the same value changes nothing. A doubt about the field's own evidence reopens it.
    return fill.doubt == "unsure" and fill.evidence == current.evidence


def _fill(key: str, claim: Claim, source: Source, doubt: Doubt | None) -> Fill:
    interval = claim.interval
    return Fill(
        key=key,
        status="candidate" if doubt else "confirmed",
        source=source,
        value=claim.value,
        evidence=claim.evidence,
        doubt=doubt,
        earliest=interval.earliest if interval else None,
        latest=interval.latest if interval else None,
        precision=interval.precision if interval else None,
    )
