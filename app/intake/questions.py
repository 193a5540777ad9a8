"""Chooses the one thing to ask next."""

from app.intake.fields import GUARDED, INJURY
from app.intake.handoffs import Rules
from app.intake.hearing import answers, unchanged_since_asked
from app.intake.reader import Intent, Reading, Risk
from app.intake.stages import Stage, outstanding
from projections.conversation import Conversation
from projections.events.session import Question, QuestionKind


def injury_doubt(conversation: Conversation, reading: Reading) -> Question | None:
    finding = reading.facts.get(INJURY)
    if finding is None or finding.sure:
        return None
    # 我没事 says less than a confirmed all-clear, and casts no doubt on it.
    adds_nothing = finding.value is False and conversation.confirmed(INJURY) is False
    return None if adds_nothing else Question(kind="clarify", keys=(INJURY,))


def doubt(conversation: Conversation, reading: Reading, rules: Rules) -> Question | None:
    """A question that could lead to a hand-off. It comes before all others, and holds the stage."""
    if conversation.confirmed(INJURY) is None and (question := injury_doubt(conversation, reading)):
        return Question(kind="read_back", keys=(INJURY,)) if _half_clears(conversation, reading) else question
    for risk in Risk:
        if risk in rules and _is_in_doubt(risk, conversation, reading):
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
        kind: QuestionKind = "correction" if unchanged and _objects(conversation, reading) else "report"
        return Question(kind=kind, keys=stage.needs)
    return None


def _half_clears(conversation: Conversation, reading: Reading) -> bool:
    """我没事 and then 对方也没事 may add up to an all-clear, which the caller can then confirm."""
    question, held = answers(conversation, "clarify", "read_back"), conversation.fields.get(INJURY)
    was_asked = question is not None and question.keys == (INJURY,)
    return was_asked and held is not None and held.value is False and reading.facts[INJURY].value is False


def _is_in_doubt(risk: Risk, conversation: Conversation, reading: Reading) -> bool:
    finding = reading.risks.get(risk)
    if conversation.question is None or conversation.question.risk != risk:
        return finding is not None and not finding.sure
    # A rule applies to what is known, so a caller who cannot tell is not pressed.
    return not (finding and finding.sure) and Intent.DONT_KNOW not in reading.intents


def _objects(conversation: Conversation, reading: Reading) -> bool:
    """Whether the caller holds that the report is wrong, and has not yet said where."""
    if answers(conversation, "correction"):
        # 没有了, 都对 and 再说一遍 all call for the report again.
        return reading.answer == "no" or not (reading.bare or reading.answer == "yes")
    names_an_item = bool(reading.named) and reading.answer is None and not reading.intents
    objects = reading.answer == "no" or Intent.CORRECTION in reading.intents or names_an_item
    return objects and answers(conversation, "report") is not None


def _about(needed: list[str], conversation: Conversation, reading: Reading) -> Question:
    candidates = [key for key in needed if conversation.status(key) == "candidate"]
    if not candidates:
        return Question(kind="ask", keys=(needed[0],))
    for key in candidates:
        if conversation.fields[key].doubt == "wide":
            return Question(kind="narrow", keys=(key,))
    one_by_one = reading.answer == "no" and answers(conversation, "read_back")
    return Question(kind="read_back", keys=tuple(candidates[:1] if one_by_one else candidates))
