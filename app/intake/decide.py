"""The decision at the heart of a turn: state, reading and the model's claims in, a plan out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, TypeGuard

from app.intake import handoffs, questions
from app.intake.claims import Claim
from app.intake.fills import fills_for, is_injury
from app.intake.handoffs import PATIENCE, Rules, handoff_for
from app.intake.hearing import answered_question, open_message, unchanged_since_asked
from app.intake.reader import Intent, Reading
from app.intake.stages import GREETING, INJURED, SILENT, STAGES, Move, Signal, Situation, Stage, advance
from projections.conversation import Conversation
from projections.events.session import ClientEvent, Fill, Question

Lead = Literal[
    "greeting",
    "resumed",
    "noted",
    "again",
    "wait",
    "side_question",
    "dont_know",
    "not_understood",
    "future_time",
    "no_reply",
    "photo_taken",
    "photo_failed",
    "photo_awaited",
]
"""What a reply responds to, before it asks its question."""

_INTENT_LEADS: dict[Intent, Lead] = {
    Intent.SIDE_QUESTION: "side_question",
    Intent.WAIT: "wait",
    Intent.REPEAT: "again",
}


@dataclass(frozen=True, slots=True)
class Plan:
    after: Conversation
    """The conversation with the fills applied, still at its old stage."""
    fills: tuple[Fill, ...]
    moves: Sequence[Move] = ()
    question: Question | None = None
    lead: Lead = "noted"

    @property
    def stage(self) -> Stage:
        return STAGES[self.moves[-1].to if self.moves else self.after.stage]

    def handed_off(self, move: Move) -> "Plan":
        return Plan(self.after, self.fills, (move,))


def decide(
    conversation: Conversation, reading: Reading, proposed: Mapping[str, Claim] | None, rules: Rules
) -> Plan:
    """Plan the open turn. `proposed` holds the model's checked claims, or is None where no model read it."""
    message = open_message(conversation)
    fills = fills_for(conversation, reading, proposed)
    resumes = conversation.stage == SILENT and message.client_event != "no_reply"
    if STAGES[conversation.stage].is_final and not resumes:
        return _after_the_end(conversation, reading, tuple(filter(is_injury, fills)))

    # The fills will be stored in a later event than the message.
    plan = Plan(conversation.with_fills(fills, message.seq + 1), fills)
    if handoff := handoff_for(plan.after, reading, rules):
        question = None if handoff.to == INJURED else questions.injury_doubt(plan.after, reading)
        return replace(plan.handed_off(handoff), question=question)
    if resumes:
        plan = replace(plan, moves=(Move(conversation.previous_stage, "resumed"),))
    plan = _moved_on(plan, reading, rules)
    if conversation.last_reply is None:
        return replace(plan, lead="greeting")
    if resumes:
        return replace(plan, lead="resumed")
    return _with_patience(replace(plan, lead=_lead(plan, reading)))


def _after_the_end(conversation: Conversation, reading: Reading, injury: tuple[Fill, ...]) -> Plan:
    """A final stage records what is said and changes nothing, unless someone is hurt."""
    plan = Plan(conversation.with_fills(injury, open_message(conversation).seq + 1), injury)
    if conversation.stage == INJURED:
        return plan
    if injury:
        return plan.handed_off(handoffs.INJURY)
    return replace(plan, question=questions.injury_doubt(conversation, reading))


def _moved_on(plan: Plan, reading: Reading, rules: Rules) -> Plan:
    doubt = questions.doubt(plan.after, reading, rules)
    stage = plan.stage
    if plan.after.last_reply is None:
        moves = []
    elif doubt:
        moves = [stage.detour] if stage.code == GREETING and stage.detour else []
    else:
        moves = advance(stage, Situation(plan.after, _signal(plan, reading)))
    plan = replace(plan, moves=(*plan.moves, *moves))
    return replace(plan, question=doubt or questions.next_question(plan.stage, plan.after, reading))


def _signal(plan: Plan, reading: Reading) -> Signal | None:
    message = open_message(plan.after)
    if message.client_event == "photo_taken" and not message.stale:
        return "photo"
    question = answered_question(plan.after)
    if question is None or question.kind != "report" or reading.answer != "yes":
        return None
    # A yes that comes with a correction is no yes to the report as it was read.
    unchanged = all(unchanged_since_asked(plan.after, key) for key in question.keys)
    return "agreement" if unchanged and Intent.CORRECTION not in reading.intents else None


def _lead(plan: Plan, reading: Reading) -> Lead:
    conversation, question = plan.after, plan.question
    message = open_message(conversation)
    if message.client_event:
        return _lead_for_event(plan, message.client_event)
    if intent := next((intent for intent in _INTENT_LEADS if intent in reading.intents), None):
        return _INTENT_LEADS[intent]
    learned = any(seq > message.said_at for seq in conversation.changed_at.values())
    if learned or question is None or not _is_same_question(conversation.question, question):
        return "noted"
    if plan.moves:
        # The answer to a greeting is often a greeting, or "I have had an accident".
        return "noted"
    if message.stale:
        return "again"
    if question.kind == "photo":
        return "photo_awaited"
    if reading.time and reading.time.status == "future":
        return "future_time"
    return "dont_know" if Intent.DONT_KNOW in reading.intents else "not_understood"


def _lead_for_event(plan: Plan, event: ClientEvent) -> Lead:
    was_asked = STAGES[plan.after.stage].waits_for == "photo"
    if event == "no_reply":
        return event
    if event == "photo_taken" and was_asked and plan.moves:
        return event
    return event if event == "photo_failed" and was_asked else "again"


def _is_same_question(asked: Question | None, asking: Question) -> TypeGuard[Question]:
    if asked is None or (asked.kind, asking.kind) == ("report", "correction"):
        return False
    return (asked.keys, asked.risk) == (asking.keys, asking.risk)


def _with_patience(plan: Plan) -> Plan:
    """Count the clarifications of one question, and hand off when two have not helped."""
    asked, asking = plan.after.question, plan.question
    if asking is None or plan.lead == "noted" or not _is_same_question(asked, asking):
        return plan
    count = asked.clarifications + (plan.lead in ("not_understood", "dont_know", "future_time"))
    if count >= PATIENCE:
        return plan.handed_off(handoffs.MISUNDERSTOOD)
    return replace(plan, question=asking.model_copy(update={"clarifications": count}))
