"""Takes each story through the real backend, in memory."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta, tzinfo

from app.backends.backend import Backend
from app.backends.direct import fields_set, parse_values
from app.backends.offline import Offline
from app.evaluation.rehearsal.answers import in_words, usual_answer
from app.evaluation.rehearsal.stories import Story, stories_for
from app.flows.mistakes import Mistake
from app.intake.flow import Flow, is_final
from app.intake.utterance import Utterance
from projections.conversation import Conversation
from projections.events.session import Question, TurnCompleted

_PACE = timedelta(seconds=5)


@dataclass(slots=True)
class Call:
    story: Story
    conversation: Conversation
    stages: list[str] = field(default_factory=list)
    transcript: list[str] = field(default_factory=list)
    mistake: Mistake | None = None


async def rehearse(flow: Flow, backend: Backend, zone: tzinfo) -> tuple[list[Call], list[Mistake]]:
    stories, never_taken = stories_for(flow)
    start = datetime(2026, 10, 20, 14, 30, tzinfo=zone)
    calls = [await _play(flow, backend, story, start) for story in stories]
    return calls, [*never_taken, *(call.mistake for call in calls if call.mistake)]


async def _play(flow: Flow, backend: Backend, story: Story, now: datetime) -> Call:
    offline = Offline(backend, flow)
    call = Call(story, offline.conversation)
    if unasked := {key: value for key, value in story.values.items() if key not in flow.asked}:
        offline.record(fields_set(flow, offline.conversation, parse_values(flow, unasked, now)), now)
    said, asked = Utterance(None, "start", channel=story.channel), None
    for _ in range(5 * (len(flow.fields) + len(flow.stages))):
        now += _PACE
        event = await offline.say(said, now)
        conversation = call.conversation = offline.conversation
        call.transcript += [
            f"> {said.text or f'[{said.client_event}]'}",
            event.sealed.reply if event.sealed else "",
        ]
        passed = (*event.via, event.stage) if isinstance(event, TurnCompleted) else ()
        call.stages += [code for code in passed if code not in call.stages]
        if is_final(conversation.stage):
            break
        asked = conversation.question
        said = _answer(flow, story, asked)
    if call.conversation.stage != story.ending:
        call.mistake = _blamed(flow, call, asked, said)
    return call


def _answer(flow: Flow, story: Story, question: Question | None) -> Utterance:
    match question:
        case Question(kind="ask" | "clarify", keys=(key, *_)):
            asked, value = flow.fields[key], story.values.get(key)
            return Utterance(usual_answer(flow, asked) if value is None else in_words(asked, value))
        case Question(kind="photo"):
            return Utterance(None, "photo_taken")
        case Question(kind="narrow"):
            return Utterance(None, "skip")
        case Question(kind="risk"):
            return Utterance("没有")
    return Utterance("对")


def _blamed(flow: Flow, call: Call, asked: Question | None, said: Utterance) -> Mistake:
    got = call.conversation
    outcome = f"A caller ({call.story}) came to {got.stage} ({got.reason}), and not to {call.story.ending}"
    if asked is None or not asked.keys:
        return Mistake(("stages", got.previous_stage), f"{outcome}. Read the conversation above.")
    key = asked.keys[0]
    advice = "Give another `example`." if flow.fields[key].example else "Add an `example` of an answer."
    return Mistake(
        ("fields", key, "example"), f"{outcome}, after answering `{key}` with {said.text}. {advice}"
    )
