"""The service's own backend: read, extract, decide, word."""

from dataclasses import dataclass
from functools import partial

from app.backends.briefing import Briefing, recent_lines
from app.backends.model_output import Words, allowed_stages, check_extraction, check_words, open_question
from app.backends.outcome import Outcome, completed, failed
from app.errors import Problem
from app.intake import handoffs
from app.intake.claims import Claim
from app.intake.decide import Plan, decide
from app.intake.hearing import hear, open_message
from app.intake.reader import read
from app.intake.stages import FINISHED, GREETING, INJURED, SILENT, STAGES
from app.intake.wording import Wording
from app.llm.calls import Calls
from app.llm.model import ChatModel
from app.llm.prompts import Prompts
from projections.conversation import Conversation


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

    def open(self, session_id: str, conversation: Conversation) -> "NativeTurn":
        return NativeTurn(self, conversation)


class NativeTurn:
    def __init__(self, backend: NativeBackend, conversation: Conversation) -> None:
        self._backend = backend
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
        words = self._words
        if (
            words
            and words.handoff
            and (not plan.stage.is_final or words.handoff.to == INJURED != plan.stage.code)
        ):
            plan = plan.handed_off(words.handoff)
        # A hand-off needs no model, so it stands when the model fails. Finishing a report does not.
        if self._problem and (not plan.stage.is_final or plan.stage.code == FINISHED):
            if conversation.failures + 1 < handoffs.PATIENCE:
                return failed(plan, self._calls, self._problem)
            plan = plan.handed_off(handoffs.MODEL_KEPT_FAILING)
        return completed(plan, self._reply(plan), self._backend.name, self._calls, self._problem)

    def _decide(self, conversation: Conversation) -> Plan:
        return decide(conversation, self._reading, self._claims, self._backend.rules)

    def _needs_extraction(self) -> bool:
        conversation = self._conversation
        is_over = STAGES[conversation.stage].is_final and conversation.stage != SILENT
        if is_over or conversation.last_reply is None or self._plan.stage.code == INJURED:
            return False
        if open_message(conversation).client_event:
            return False
        return not self._reading.bare or (
            conversation.stage == GREETING and _first_message_says_more(conversation)
        )

    def _needs_wording(self) -> bool:
        plan = self._plan
        if plan.question is None or plan.stage.is_final or open_message(plan.after).client_event:
            return False
        if plan.lead in ("greeting", "resumed", "again", "wait"):
            return False
        if plan.lead == "side_question" or open_question(plan):
            return True
        return not self._reading.bare and plan.question.kind in ("ask", "photo")

    def _reply(self, plan: Plan) -> str:
        wording, words = self._backend.wording, self._words
        # The model worded the plan that it was shown. A racing write may have changed that plan.
        if (
            words is None
            or plan.stage.is_final
            or (plan.stage, plan.question) != (self._plan.stage, self._plan.question)
        ):
            return wording.reply(plan)
        return words.text if words.asks else words.text + wording.question(plan)


def _first_message_says_more(conversation: Conversation) -> bool:
    """The greeting called no model, so no model has read the message that it answered."""
    first = conversation.messages[0]
    return not first.client_event and not read(first.text or "", first.heard_at).bare
