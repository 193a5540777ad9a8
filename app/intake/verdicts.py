"""What a caller says of values that the service already has, or has asked for."""

from collections.abc import Iterator

from app.intake.fields import FIELDS
from app.intake.hearing import INTERRUPTIONS, answers, open_message, unchanged_since_asked
from app.intake.reader import Answer, Intent, Reading
from projections.conversation import Conversation
from projections.events.session import Fill


def verdicts(conversation: Conversation, reading: Reading) -> Iterator[Fill]:
    yield from _on_candidates(conversation, reading)
    for key in _called_wrong(conversation, reading):
        if conversation.status(key) != "unknown":
            yield Fill(key=key, status="unknown", source="reader")
    for key in reading.unavailable:
        if FIELDS[key].may_be_unavailable and conversation.status(key) in ("unknown", "candidate"):
            yield Fill(key=key, status="unavailable", source="reader")


def agrees_to_report(conversation: Conversation, reading: Reading) -> bool:
    """A yes that comes with a correction, or after one, is no yes to the report as it was read."""
    question = answers(conversation, "report")
    return (
        question is not None
        and reading.answer == "yes"
        and Intent.CORRECTION not in reading.intents
        and all(unchanged_since_asked(conversation, key) for key in question.keys)
    )


def _on_candidates(conversation: Conversation, reading: Reading) -> Iterator[Fill]:
    question = answers(conversation, "read_back", "narrow")
    if question is None:
        return
    answer = reading.answer if question.kind == "read_back" else _on_wide_time(conversation, reading)
    for key in question.keys:
        if conversation.status(key) != "candidate" or not unchanged_since_asked(conversation, key):
            continue
        if answer == "yes":
            confirmed = {"status": "confirmed", "source": "read_back", "doubt": None}
            yield conversation.fields[key].model_copy(update=confirmed)
        # Of several values, a bare no does not say which is wrong.
        elif answer == "no" and len(question.keys) == 1:
            yield Fill(key=key, status="unknown", source="read_back")


def _on_wide_time(conversation: Conversation, reading: Reading) -> Answer | None:
    """A wide time is asked about once. It then stands, unless the caller takes it back or gives another."""
    if reading.time and reading.time.interval:
        return None
    if Intent.CORRECTION in reading.intents:
        return "no"
    return None if reading.intents & INTERRUPTIONS or open_message(conversation).client_event else "yes"


def _called_wrong(conversation: Conversation, reading: Reading) -> frozenset[str]:
    # To "which item is wrong?", a field's name alone is an answer.
    names_only = not (reading.facts or reading.time or reading.answer == "yes" or reading.intents)
    return reading.named if names_only and answers(conversation, "correction") else reading.disputed
