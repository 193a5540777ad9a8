"""The decision at the heart of a turn: state, reading and the model's claims in, a plan out."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from app.intake import handoffs, leads, questions
from app.intake.claims import Claim
from app.intake.fills import fills_for, is_injury
from app.intake.handoffs import PATIENCE, Rules, handoff_for
from app.intake.hearing import open_message
from app.intake.leads import Lead
from app.intake.reader import Intent, Reading
from app.intake.stages import GREETING, INJURED, SILENT, STAGES, Move, Signal, Situation, Stage, advance
from app.intake.verdicts import agrees_to_report
from projections.conversation import Conversation
from projections.events.session import Fill, Question

_RESUMED = "resumed"


@dataclass(frozen=True, slots=True)
class Plan:
    before: Conversation
    after: Conversation
    """The conversation with the fills applied, still at its old stage."""
    fills: tuple[Fill, ...]
    moves: tuple[Move, ...] = ()
    question: Question | None = None
    lead: Lead = "noted"

    @property
    def stage(self) -> Stage:
        return STAGES[self.moves[-1].to if self.moves else self.after.stage]

    def handed_off(self, move: Move) -> "Plan":
        """The hand-off takes the place of the turn's progress. A silent caller has still come back."""
        resumed = (earlier for earlier in self.moves if earlier.reason == _RESUMED)
        return replace(self, moves=(*resumed, move), question=None)


def decide(
    conversation: Conversation, reading: Reading, proposed: Mapping[str, Claim] | None, rules: Rules
) -> Plan:
    """Plan the open turn. `proposed` holds the model's checked claims, or is None where no model read it."""
    fills = fills_for(conversation, reading, proposed)
    if is_over(conversation):
        return _after_the_end(conversation, reading, fills)
    plan = _filled(conversation, fills)
    if conversation.stage == SILENT:
        plan = replace(plan, moves=(Move(conversation.previous_stage, _RESUMED),))
    if handoff := handoff_for(plan.after, reading, rules):
        return _asking_after_injury(plan.handed_off(handoff), reading)
    plan = _moved_on(plan, reading, rules)
    return _with_patience(replace(plan, lead=_lead(plan, reading)))


def is_over(conversation: Conversation) -> bool:
    """Whether the open message comes after the end. Any sign of life resumes a silent conversation."""
    if conversation.stage == SILENT:
        return open_message(conversation).client_event == "no_reply"
    return STAGES[conversation.stage].is_final


def _filled(conversation: Conversation, fills: tuple[Fill, ...]) -> Plan:
    # The fills will be stored in a later event than the message.
    return Plan(conversation, conversation.with_fills(fills, open_message(conversation).seq + 1), fills)


def _after_the_end(conversation: Conversation, reading: Reading, fills: tuple[Fill, ...]) -> Plan:
    """A final stage records what is said and changes nothing, unless someone is hurt."""
    plan = _filled(conversation, tuple(filter(is_injury, fills)))
    if plan.fills and conversation.stage != INJURED:
        return plan.handed_off(handoffs.INJURY)
    return _asking_after_injury(plan, reading)


def _asking_after_injury(plan: Plan, reading: Reading) -> Plan:
    """The one question that a final stage still asks."""
    if plan.stage.code == INJURED:
        return plan
    return replace(plan, question=questions.injury_doubt(plan.after, reading))


def _moved_on(plan: Plan, reading: Reading, rules: Rules) -> Plan:
    conversation, stage = plan.after, plan.stage
    doubt = questions.doubt(conversation, reading, rules)
    if conversation.last_reply is None:
        moves = []
    elif doubt:
        moves = [stage.detour] if stage.code == GREETING and stage.detour else []
    else:
        moves = advance(stage, Situation(conversation, _signal(conversation, reading)))
    plan = replace(plan, moves=(*plan.moves, *moves))
    return replace(plan, question=doubt or questions.next_question(plan.stage, conversation, reading))


def _signal(conversation: Conversation, reading: Reading) -> Signal | None:
    message = open_message(conversation)
    if message.client_event == "photo_taken" and not message.stale:
        return "photo"
    return "agreement" if agrees_to_report(conversation, reading) else None


def _lead(plan: Plan, reading: Reading) -> Lead:
    conversation, message = plan.after, open_message(plan.after)
    if conversation.last_reply is None:
        return "greeting"
    if conversation.stage == SILENT:
        return "resumed"
    if message.client_event:
        return leads.lead_for_event(conversation, moved=bool(plan.moves))
    if Intent.SIDE_QUESTION in reading.intents:
        return leads.lead_for_side_question(reading, plan.question)
    # Not `plan.fills`: a retry has none left of the facts that its failed turn kept.
    if any(seq > message.said_at for seq in conversation.changed_at.values()):
        return leads.lead_for_news(plan.before, conversation)
    if plan.question is None or not _asked_again(plan):
        return "noted"
    lead = leads.lead_for_no_news(conversation, reading, plan.question)
    # The answer to a greeting is often a greeting, or "I have had an accident".
    return "noted" if plan.moves and lead == "not_understood" else lead


def _asked_again(plan: Plan) -> Question | None:
    """The last reply's question, if the plan puts it once more, in whatever words."""
    asked, asking = plan.after.question, plan.question
    if asked is None or asking is None or (asked.keys, asked.risk) != (asking.keys, asking.risk):
        return None
    return None if {asked.kind, asking.kind} == {"report", "correction"} else asked


def _with_patience(plan: Plan) -> Plan:
    """Count the clarifications of one question, and hand off when two have not helped."""
    asked = _asked_again(plan)
    if asked is None or plan.question is None or plan.fills:
        return plan
    count = asked.clarifications + (plan.lead in leads.UNANSWERED)
    if count >= PATIENCE:
        return plan.handed_off(handoffs.MISUNDERSTOOD)
    return replace(plan, question=plan.question.model_copy(update={"clarifications": count}))
