"""Runs code's reader over the open turn's message, in the light of the question that it answers."""

from app.intake.fields import ACCIDENT_TIME
from app.intake.reader import Asked, Intent, Reading, Risk, read
from app.intake.text import plain
from app.intake.time import Interval
from projections.conversation import Conversation, Message
from projections.events.session import Fill, Question, QuestionKind

REMEMBERED_MESSAGES = 40
"""How far back a caller's words are looked for."""

INTERRUPTIONS = frozenset({Intent.WAIT, Intent.REPEAT, Intent.SIDE_QUESTION})
"""These leave the question open without being a failure to answer it."""


def hear(conversation: Conversation) -> Reading:
    message = open_message(conversation)
    if message.client_event:
        return Reading(bare=True)
    return read(message.text or "", message.heard_at, _asked(conversation))


def open_message(conversation: Conversation) -> Message:
    if conversation.turn is None:
        raise ValueError("the conversation has no open turn")
    return conversation.turn


def answered_question(conversation: Conversation) -> Question | None:
    """The question that the open turn's message answers. A caller cannot answer what they never saw."""
    return None if open_message(conversation).stale else conversation.question


def answers(conversation: Conversation, *kinds: QuestionKind) -> Question | None:
    """That question, if it is of one of these kinds."""
    question = answered_question(conversation)
    return question if question and question.kind in kinds else None


def was_said_before(conversation: Conversation, words: str, key: str) -> bool:
    """Whether the caller had used these plain words by the time that the field took its value."""
    changed_at = conversation.changed_at.get(key, 0)
    return any(
        message.role == "caller" and message.seq < changed_at and words in plain(message.text or "").text
        for message in conversation.messages[-REMEMBERED_MESSAGES:]
    )


def unchanged_since_asked(conversation: Conversation, key: str) -> bool:
    return (
        conversation.last_reply is not None
        and conversation.changed_at.get(key, 0) <= conversation.last_reply.seq
    )


def interval_of(fill: Fill | None) -> Interval | None:
    if fill is None or fill.earliest is None or fill.latest is None:
        return None
    return Interval(fill.earliest, fill.latest, fill.precision or "minute")


def _asked(conversation: Conversation) -> Asked:
    question = answered_question(conversation)
    if question is None or question.kind == "photo":
        return Asked()
    if question.risk:
        return Asked(risk=Risk(question.risk))
    if question.kind == "narrow":
        return Asked(key=ACCIDENT_TIME, within=interval_of(conversation.fields.get(ACCIDENT_TIME)))
    if question.kind in ("ask", "clarify"):
        return Asked(key=question.keys[0])
    fills = (conversation.fields[key] for key in question.keys if key in conversation.fields)
    return Asked(read_back={fill.key: fill.value for fill in fills if fill.value is not None})
