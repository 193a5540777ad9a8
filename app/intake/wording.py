"""The replies that code words itself, from prompts/wording.yaml."""

from collections.abc import Mapping
from datetime import datetime

from pydantic import BaseModel, ConfigDict

from app.intake.decide import Plan
from app.intake.fields import FIELDS, VEHICLE_COUNT
from app.intake.hearing import interval_of, open_message
from app.intake.leads import Lead, corrected
from app.intake.redaction import for_model
from app.intake.time import say_time
from projections.events.session import Fill


class Wording(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    leads: Mapping[Lead, str]
    ask: Mapping[str, str]
    clarify: Mapping[str, str]
    risks: Mapping[str, str]
    photos: Mapping[str, str]
    statements: Mapping[str, Mapping[bool, str]]
    frames: Mapping[str, str]
    arrivals: Mapping[str, str]
    """By the reason for a move to a final stage, or else by that stage."""
    afterwards: Mapping[str, str]

    def reply(self, plan: Plan) -> str:
        if not plan.stage.is_final:
            return self.lead(plan) + self.question(plan)
        ending = self.arrival(*plan.moves[-1][:2]) if plan.moves else self.afterwards[plan.stage.code]
        return ending + (self.question(plan) if plan.question else "")

    def lead(self, plan: Plan) -> str:
        if plan.lead != "corrected":
            return self.leads[plan.lead]
        return self.leads["corrected"].format(self._statements(plan, corrected(plan.before, plan.after)))

    def arrival(self, stage: str, reason: str) -> str:
        return self.arrivals.get(reason) or self.arrivals[stage]

    def question(self, plan: Plan) -> str:
        question = plan.question
        if question is None:
            return self.frames["ready"]
        if question.kind == "photo":
            return self.photos[plan.stage.code]
        if question.risk:
            return self.risks[question.risk]
        key = question.keys[0]
        if question.kind in ("ask", "clarify"):
            is_second_try = question.kind == "clarify" or question.clarifications or plan.lead == "explained"
            plainer = self.clarify.get(key) if is_second_try else None
            return plainer or self.ask.get(key) or self.frames["ask"].format(FIELDS[key].label)
        return self.frames[question.kind].format(self._statements(plan, question.keys))

    def _statements(self, plan: Plan, keys: tuple[str, ...]) -> str:
        now = open_message(plan.after).heard_at
        return "；".join(self.statement(plan.after.fields[key], now) for key in keys)

    def statement(self, fill: Fill, now: datetime) -> str:
        label = FIELDS[fill.key].label
        if fill.value is None:
            return self.frames["unavailable"].format(label)
        if isinstance(fill.value, bool):
            return self.statements[fill.key][fill.value]
        if fill.key == VEHICLE_COUNT:
            return self.frames["count"].format(fill.value)
        interval = interval_of(fill)
        # A reply becomes part of later prompts, and free text may hold a whole number.
        value = say_time(interval, now) if interval else for_model(str(fill.value))
        return self.frames["value"].format(label, value)
