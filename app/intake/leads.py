"""What a reply responds to, before it asks its question."""

from typing import Literal

from app.intake.fields import ACCIDENT_TIME
from app.intake.hearing import answers, open_message
from app.intake.reader import Intent, Reading
from app.intake.stages import STAGES
from projections.conversation import Conversation
from projections.events.session import Question

Lead = Literal[
    "greeting",
    "resumed",
    "noted",
    "corrected",
    "skipped",
    "again",
    "wait",
    "side_question",
    "explained",
    "still_needed",
    "dont_know",
    "not_understood",
    "future_time",
    "no_reply",
    "photo_taken",
    "photo_failed",
    "photo_awaited",
]

UNANSWERED: frozenset[Lead] = frozenset({"not_understood", "dont_know", "future_time"})
"""Each of these makes its question a clarification."""


def lead_for_event(conversation: Conversation, moved: bool) -> Lead:
    event = open_message(conversation).client_event
    if event == "no_reply":
        return event
    if STAGES[conversation.stage].waits_for != "photo":
        return "again"
    if event == "photo_taken" and moved:
        return event
    return event if event == "photo_failed" else "again"


def lead_for_side_question(reading: Reading, question: Question | None) -> Lead:
    """什么叫非机动车 is about the question itself, which its plainer form explains."""
    is_about_it = question and question.kind in ("ask", "clarify") and question.keys[0] in reading.named
    return "explained" if is_about_it else "side_question"


def lead_for_news(before: Conversation, after: Conversation) -> Lead:
    if corrected(before, after):
        return "corrected"
    changed = (fill for key, fill in after.fields.items() if fill != before.fields.get(key))
    return "skipped" if {fill.status for fill in changed} == {"unavailable"} else "noted"


def lead_for_no_news(conversation: Conversation, reading: Reading, question: Question) -> Lead:
    """For a message that leaves the same question open."""
    if Intent.WAIT in reading.intents:
        return "wait"
    if Intent.REPEAT in reading.intents or open_message(conversation).stale:
        return "again"
    if question.kind == "photo":
        return "noted" if reading.bare else "photo_awaited"
    if question.kind == "read_back" and not answers(conversation, "read_back"):
        return "noted"
    if reading.time and reading.time.status == "future":
        return "future_time"
    if Intent.DONT_KNOW in reading.intents:
        return "dont_know"
    # A caller who goes over the accident again has been understood.
    understood = {key for key, fact in reading.facts.items() if fact.sure}
    understood |= {ACCIDENT_TIME} if reading.time and reading.time.sure else set()
    return "still_needed" if understood - set(question.keys) else "not_understood"


def corrected(before: Conversation, after: Conversation) -> tuple[str, ...]:
    """The keys whose confirmed value has given way to another."""
    return tuple(
        key
        for key in after.fields
        if None not in (values := {before.confirmed(key), after.confirmed(key)}) and len(values) == 2
    )
