"""Assembles a turn's requests: fixed text first, for providers' caches, then the state, then history."""

import json
from collections.abc import Iterator, Sequence
from datetime import datetime

from app.intake import values
from app.intake.decide import Plan
from app.intake.fields import ACCIDENT_TIME, BY_FORM_KEY, FIELDS
from app.intake.hearing import interval_of, open_message
from app.intake.leads import Lead
from app.intake.model_facts import FACTS_SCHEMA
from app.intake.redaction import for_model
from app.intake.time import say_time
from app.llm.calls import Call
from app.llm.prompts import Prompts
from projections.conversation import Conversation
from projections.events.attempt import Quoted, Written
from projections.events.session import FieldValue, Fill, Status
from projections.prompt import Line

_MOST_MESSAGES = 10
_MOST_CHARACTERS = 6000
_TYPES: dict[object, str] = {values.parse_bool: "true 或 false", values.parse_count: "整数"}
_SITUATIONS: dict[Lead, str] = {
    "side_question": "用户问了别的问题，先简短回答。",
    "explained": "用户不明白问的是什么，先简短解释。",
    "dont_know": "用户说不知道，请他尽量确认。",
    "not_understood": "用户的话没有回答上一个问题。",
    "skipped": "用户不知道上一项，可以先空着。",
}


class Briefing:
    def __init__(self, prompts: Prompts) -> None:
        self._prompts = prompts
        self._schema = prompts.template(json.dumps(FACTS_SCHEMA))
        rows = (
            f"- {key}：{spec.label}（{_TYPES.get(spec.parse, '字符串')}）\n"
            for key, spec in BY_FORM_KEY.items()
        )
        self._form = prompts.template("".join(rows) + "\n")

    def extraction(self, conversation: Conversation, history: Sequence[int]) -> Call:
        prompt = self._prompts["extraction"]
        system = Written(role="system", parts=(prompt.template, self._form, "\n".join(_known(conversation))))
        return Call("extraction", prompt.label, (system, Quoted(events=tuple(history))), self._schema)

    def reply(self, plan: Plan, allowed: Sequence[str], asks: str | None, history: Sequence[int]) -> Call:
        """`asks` is the key that the model is to ask for. Without one, it only responds to what was said."""
        general, particular = self._prompts["reply"], self._prompts[plan.stage.prompt or "collection"]
        task = f"询问{FIELDS[asks].label}。" if asks else "只用一句话回应用户，不要提问，系统会接着问。"
        lines = [
            *_known(plan.after),
            "可选状态：" + "、".join(allowed),
            f"任务：{_SITUATIONS.get(plan.lead, '')}{task}",
        ]
        system = Written(role="system", parts=(general.template, particular.template, "\n".join(lines)))
        request = (system, Quoted(events=tuple(history), tagged=True))
        return Call("reply", f"{general.label}+{particular.label}", request)


def recent_lines(conversation: Conversation) -> dict[int, Line]:
    """The end of the conversation, by seq. The fields carry whatever was learned before it."""
    kept: list[tuple[int, Line]] = []
    room = _MOST_CHARACTERS
    for message in reversed(conversation.messages[-_MOST_MESSAGES:]):
        if message.line:
            room -= len(message.line.text)
            if room < 0:
                break
            kept.append((message.seq, message.line))
    # Some chat templates refuse a history that starts with the assistant.
    while kept and kept[-1][1].stage is not None:
        kept.pop()
    return dict(reversed(kept))


def _known(conversation: Conversation) -> Iterator[str]:
    now = open_message(conversation).heard_at
    yield f"当前时间：{now:%Y-%m-%d %H:%M}"
    yield "已确认：" + _values(conversation, "confirmed")
    if (candidates := _values(conversation, "candidate")) != "{}":
        yield "待核对：" + candidates
    if interval := interval_of(conversation.fields.get(ACCIDENT_TIME)):
        yield "时间依据：" + say_time(interval, now)


def _values(conversation: Conversation, status: Status) -> str:
    now = open_message(conversation).heard_at
    shown = {
        spec.form_key or spec.label: _shown(fill, now)
        for key, fill in conversation.fields.items()
        if fill.status == status
        and (spec := FIELDS[key]).level != "sensitive"
        and not conversation.withholds(str(fill.value))
    }
    return json.dumps(shown, ensure_ascii=False, separators=(",", ":"))


def _shown(fill: Fill, now: datetime) -> FieldValue | None:
    # A wide time's middle is an instant that nobody said, and a model would repeat it.
    if interval := interval_of(fill):
        return say_time(interval, now)
    return for_model(fill.value) if isinstance(fill.value, str) else fill.value
