"""Chooses the one thing to ask next."""

from app.intake.fields import INJURY
from app.intake.fills import GUARDED
from app.intake.handoffs import Rules
from app.intake.hearing import answered_question, unchanged_since_asked
from app.intake.reader import Reading, Risk
from app.intake.stages import Stage, outstanding
from projections.conversation import Conversation
from projections.events.session import Question


def injury_doubt(conversation: Conversation, reading: Reading) -> Question | None:
    finding = reading.facts.get(INJURY)
    if (
        finding is None
        or finding.sure
        or (finding.value is False and conversation.confirmed(INJURY) is False)
    ):
        return None
    return Question(kind="clarify", keys=(INJURY,))


def doubt(conversation: Conversation, reading: Reading, rules: Rules) -> Question | None:
    """A question that could lead to a hand-off. It comes before all others, and holds the stage."""
    if conversation.confirmed(INJURY) is None and (question := injury_doubt(conversation, reading)):
        return question
    pending = conversation.question.risk if conversation.question else None
    for risk in Risk:
        finding = reading.risks.get(risk)
        if risk in rules and (not finding.sure if finding else risk == pending):
            return Question(kind="risk", risk=risk.value)
    for key in GUARDED:
        finding = reading.facts.get(key)
        if finding and finding.value is None and conversation.status(key) != "confirmed":
            return Question(kind="clarify", keys=(key,))
    return None


def next_question(stage: Stage, conversation: Conversation, reading: Reading) -> Question | None:
    if needed := outstanding(stage, conversation):
        # Whether anyone is hurt comes first, and never hides in a list.
        return _about(needed[:1] if needed[0] == INJURY else needed, conversation, reading)
    if stage.waits_for == "photo":
        return Question(kind="photo")
    if stage.waits_for == "agreement":
        unchanged = all(unchanged_since_asked(conversation, key) for key in stage.needs)
        refused = unchanged and _refused(conversation, reading, "report")
        return Question(kind="correction" if refused else "report", keys=stage.needs)
    return None


def _about(needed: list[str], conversation: Conversation, reading: Reading) -> Question:
    candidates = [key for key in needed if conversation.status(key) == "candidate"]
    if not candidates:
        return Question(kind="ask", keys=(needed[0],))
    for key in candidates:
        if conversation.fields[key].doubt == "wide":
            return Question(kind="narrow", keys=(key,))
    one_by_one = _refused(conversation, reading, "read_back")
    return Question(kind="read_back", keys=tuple(candidates[:1] if one_by_one else candidates))


def _refused(conversation: Conversation, reading: Reading, kind: str) -> bool:
    question = answered_question(conversation)
    return question is not None and question.kind == kind and reading.answer == "no"
