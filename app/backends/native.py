"""The service's own backend: read, extract, decide, word."""

from dataclasses import dataclass
from functools import partial

from app.backends.briefing import Briefing, recent_lines
from app.backends.model_output import Words, allowed_stages, check_extraction, check_words, open_question
from app.backends.outcome import Outcome, completed, failed
from app.errors import Problem
from app.intake import handoffs
from app.intake.claims import Claim
from app.intake.decide import Plan, decide, is_over
from app.intake.flow import Flow
from app.intake.hearing import hear, open_message
from app.intake.leads import Lead
from app.intake.reader import read
from app.intake.stages import FINISHED, INJURED, NOT_UNDERSTOOD, Move
from app.intake.wording import Wording
from app.llm.calls import Calls
from app.llm.model import ChatModel
from app.llm.prompts import Prompts
from projections.conversation import Conversation

_WORDED_LEADS: set[Lead] = {
    "noted",
    "skipped",
    "still_needed",
    "side_question",
    "explained",
    "dont_know",
    "not_understood",
}
"""A model may put these in its own words. The others must say exactly what their fixed wording says."""


@dataclass(frozen=True, slots=True)
class NativeBackend:
    model: ChatModel | None
    """None is the `rules` provider."""
    prompts: Prompts
    briefing: Briefing
    wording: Wording
    rules: handoffs.Rules
    turn_seconds: float

    @property
    def name(self) -> str:
        return self.model.name if self.model else "rules"

    def open(self, session_id: str, conversation: Conversation, flow: Flow) -> "NativeTurn":
        return NativeTurn(self, conversation, flow)


class NativeTurn:
    def __init__(self, backend: NativeBackend, conversation: Conversation, flow: Flow) -> None:
        self._backend = backend
        self._flow = flow
        self._conversation = conversation
        self._reading = hear(conversation)
        self._claims: dict[str, Claim] | None = None
        self._plan = self._decide(conversation)
        self._calls: Calls | None = None
        self._words: Words | None = None
        self._problem: Problem | None = None

    @property
    def needs_model(self) -> bool:
        return self._backend.model is not None and (self._needs_extraction() or self._needs_wording())

    async def consult(self) -> None:
        backend, conversation = self._backend, self._conversation
        if backend.model is None:
            return
        lines = recent_lines(conversation)
        calls = self._calls = Calls(backend.model, backend.prompts, lines, backend.turn_seconds)
        try:
            if self._needs_extraction():
                call = backend.briefing.extraction(conversation, list(lines))
                self._claims = await calls.make(call, partial(check_extraction, conversation=conversation))
                self._plan = self._decide(conversation)
            if self._needs_wording():
                plan = self._plan
                call = backend.briefing.reply(plan, allowed_stages(plan), open_question(plan), list(lines))
                self._words = await calls.make(call, partial(check_words, plan=plan))
        except Problem as problem:
            self._problem = problem

    def outcome(self, conversation: Conversation) -> Outcome:
        plan = self._plan if conversation is self._conversation else self._decide(conversation)
        handoff = self._words.handoff if self._words else None
        if handoff and _overrules(handoff, plan):
            plan = plan.handed_off(handoff)
        if self._problem and not _stands_without_model(plan):
            if conversation.failures + 1 < handoffs.PATIENCE:
                return failed(self._flow, plan, self._calls, self._problem)
            plan = plan.handed_off(handoffs.MODEL_KEPT_FAILING)
        return completed(self._flow, plan, self._reply(plan), self._backend.name, self._calls, self._problem)

    def _decide(self, conversation: Conversation) -> Plan:
        return decide(conversation, self._reading, self._claims, self._backend.rules)

    def _needs_extraction(self) -> bool:
        if self._is_codes_alone() or self._plan.stage.code == INJURED:
            return False
        return not self._reading.bare or _first_message_is_unread(self._conversation)

    def _needs_wording(self) -> bool:
        plan = self._plan
        if self._is_codes_alone() or plan.stage.is_final or plan.lead not in _WORDED_LEADS:
            return False
        if plan.lead in ("side_question", "explained") or open_question(plan):
            return True
        # Before a question that code words, a model adds something only if the caller said something.
        return not self._reading.bare and plan.question is not None and plan.question.kind in ("ask", "photo")

    def _is_codes_alone(self) -> bool:
        """The greeting, a client event, and whatever comes after the end."""
        conversation = self._conversation
        is_event = open_message(conversation).client_event is not None
        return conversation.last_reply is None or is_event or is_over(conversation)

    def _reply(self, plan: Plan) -> str:
        wording, words, shown = self._backend.wording, self._words, self._plan
        # The model worded the plan that it was shown. A racing write or a hand-off may have changed it.
        is_as_shown = (plan.stage, plan.question, plan.fills) == (shown.stage, shown.question, shown.fills)
        if not (words and words.text and is_as_shown):
            return wording.reply(plan)
        return words.text if words.asks else words.text + wording.question(plan)


def _overrules(handoff: Move, plan: Plan) -> bool:
    """Whether a hand-off that the model chose is taken. Only an injury leaves a final stage."""
    return not plan.stage.is_final or (handoff.to == INJURED and plan.stage.code != INJURED)


def _stands_without_model(plan: Plan) -> bool:
    """A hand-off does. But a model might have found a correction, or understood what the reader did not."""
    ends_now = bool(plan.moves) and plan.stage.code in (FINISHED, NOT_UNDERSTOOD)
    return plan.stage.is_final and not ends_now


def _first_message_is_unread(conversation: Conversation) -> bool:
    """The greeting calls no model, so the next text is the first chance to show one what it answered."""
    first, between = conversation.messages[0], conversation.messages[1:-1]
    if first.client_event or any(said.role == "caller" and not said.client_event for said in between):
        return False
    return not read(first.text or "", first.heard_at).bare
