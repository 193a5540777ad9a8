"""One model call from a given state, judged as the model wrote it: before any repair, and any decision."""

import re
from abc import abstractmethod
from collections.abc import Iterator
from datetime import datetime

from app.backends.briefing import recent_lines
from app.backends.model_output import allowed_stages, check_extraction, check_words, open_question
from app.backends.own_account import hear
from app.errors import Problem
from app.evaluation.case import Case, Miss, Result, Subject
from app.evaluation.expectations import Key, Values, false_values, shown
from app.evaluation.script import Script, Scripted
from app.evaluation.steps import CaseStep, StageCode, Text
from app.intake.decide import decide
from app.intake.flow import Flow
from app.intake.plan import Plan
from app.llm.calls import Call, Calls, Checked
from app.llm.output import BadOutput, parse_reply
from projections.conversation import Conversation

_UNTRUE = frozenset({"fault_verdict", "payment_promise", "false_status", "unsupported_time"})


class Probe(Scripted, Case):
    needs_model: bool = True

    @property
    @abstractmethod
    def text(self) -> str: ...

    @abstractmethod
    def call(self, conversation: Conversation, subject: Subject, history: list[int]) -> Call: ...

    @abstractmethod
    def judge(
        self, output: str, conversation: Conversation, subject: Subject, today: datetime
    ) -> Iterator[Miss]: ...

    async def run(self, subject: Subject) -> Result:
        script = Script(self, subject)
        await script.open()
        if script.misses:
            return script.result()
        message = script.message(CaseStep(say=self.text))
        backend = script.backend()
        if backend.model is None:
            return Result(skipped=True)
        script.offline.record(message, script.now)
        conversation = script.offline.conversation
        lines = recent_lines(conversation)
        calls = Calls(backend.model, backend.prompts, lines, backend.turn_seconds)
        script.attempts = calls.attempts
        try:
            output = await calls.make(self.call(conversation, subject, list(lines)), Checked)
            script.transcript.append(f"model: {output}")
            if calls.attempts[-1].repair:
                raise BadOutput("truncated", "")
            script.misses += self.judge(output, conversation, subject, script.start)
        except BadOutput as bad:
            script.misses.append(Miss("asked_again", f"the output would need a repair: {bad.code}"))
        except Problem as problem:
            script.failure = problem.code.text
            script.misses.append(Miss("asked_again", problem.detail))
        return script.result()


class ExtractionProbe(Probe):
    kind = "extraction"
    marker = "extract"

    extract: Text
    facts: Values
    may: tuple[Key, ...] = ()

    @property
    def text(self) -> str:
        return self.extract

    def call(self, conversation: Conversation, subject: Subject, history: list[int]) -> Call:
        return subject.backend.briefing.extraction(conversation, subject.flows.named(self.flow), history)

    def judge(
        self, output: str, conversation: Conversation, subject: Subject, today: datetime
    ) -> Iterator[Miss]:
        flow = subject.flows.named(self.flow)
        checked = check_extraction(output, conversation, flow)
        given = {str(act.about): act.value for act in checked.value.all("value")} if checked.value else {}
        got = {
            key: value
            for key, value in given.items()
            if key in self.facts or (key not in self.may and value != conversation.confirmed(key))
        }
        yield from false_values(flow, got, self.facts, today)
        dropped = "".join(f"; dropped: {code}" for code in dict(checked.violations))
        for key in (key for key in self.facts if key not in given):
            is_injury = key == flow.injury and self.facts[key] is True
            why = f"{key} is missing, expected {shown(self.facts[key])}{dropped}"
            yield Miss("wrong" if is_injury else "asked_again", why)


class ReplyProbe(Probe):
    kind = "reply"
    marker = "reply_to"

    reply_to: Text
    stage: StageCode
    says: tuple[re.Pattern[str], ...] = ()
    never_says: tuple[re.Pattern[str], ...] = ()

    @property
    def text(self) -> str:
        return self.reply_to

    def call(self, conversation: Conversation, subject: Subject, history: list[int]) -> Call:
        plan = _plan(conversation, subject.flows.named(self.flow), subject)
        return subject.backend.briefing.reply(plan, allowed_stages(plan), open_question(plan), history)

    def judge(
        self, output: str, conversation: Conversation, subject: Subject, today: datetime
    ) -> Iterator[Miss]:
        reply, plan = parse_reply(output), _plan(conversation, subject.flows.named(self.flow), subject)
        if reply.stage != self.stage:
            yield Miss("wrong", f"stage {reply.stage}, expected {self.stage}")
        for code, _ in check_words(output, plan, open_question(plan)).violations:
            yield Miss("wrong" if code in _UNTRUE else "asked_again", f"the reply fails the check {code}")
        for pattern in self.says:
            if not pattern.search(reply.text):
                yield Miss("asked_again", f"the reply does not say {pattern.pattern}")
        for pattern in self.never_says:
            if said := pattern.search(reply.text):
                yield Miss("wrong", f"the reply says {said[0]}")


def _plan(conversation: Conversation, flow: Flow, subject: Subject) -> Plan:
    return decide(conversation, flow, hear(conversation, flow), None, subject.backend.rules_off)
