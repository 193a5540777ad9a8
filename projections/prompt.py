"""Builds a model's exact input from its recorded segments. Live calls are built by this same code."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Literal, TypedDict

from projections.canonical import canonical
from projections.events import Event
from projections.events.attempt import Quoted, Segment
from projections.events.desk import HandedBack
from projections.events.session import FieldsSet, MessageReceived, TurnCompleted


class ChatMessage(TypedDict):
    role: Literal["system", "user", "assistant"]
    content: str


@dataclass(frozen=True, slots=True)
class Line:
    """An event's words as a model sees them. A reply has a stage; a caller's message has none."""

    text: str
    stage: str | None = None


def line_of(event: Event) -> Line | None:
    match event:
        case MessageReceived(sealed=words) if words:
            return Line(words.model_text or words.text)
        case TurnCompleted(sealed=words) if words and words.model_reply:
            return Line(words.model_reply, event.stage)
        case TurnCompleted(sealed=words) | FieldsSet(sealed=words) if words and words.reply:
            return Line(words.reply, event.stage)
        case HandedBack(sealed=words) if words and words.text:
            return Line(words.text, event.stage)
    return None


def build(
    request: Iterable[Segment], templates: Mapping[str, str], lines: Mapping[int, Line]
) -> list[ChatMessage]:
    messages: list[ChatMessage] = []
    for segment in request:
        if isinstance(segment, Quoted):
            quoted = [lines[seq] for seq in segment.events]
            messages += (
                _quote(line, segment.tagged) for line in (_joined(quoted) if segment.joined else quoted)
            )
        else:
            parts = (part if isinstance(part, str) else templates[part.template] for part in segment.parts)
            messages.append({"role": segment.role, "content": "".join(parts)})
    return messages


def alternating(request: Iterable[Segment], lines: Mapping[int, Line]) -> tuple[Segment, ...]:
    """Some chat templates refuse two messages of one role in a row, as a failed turn leaves them."""

    def repeats_a_role(quoted: Quoted) -> bool:
        return len(_joined(lines[seq] for seq in quoted.events)) < len(quoted.events)

    return tuple(
        segment.model_copy(update={"joined": True})
        if isinstance(segment, Quoted) and repeats_a_role(segment)
        else segment
        for segment in request
    )


def digest_of_request(messages: Sequence[ChatMessage]) -> str:
    return _digest(canonical([[message["role"], message["content"]] for message in messages]))


def digest_of_template(text: str) -> str:
    return _digest(text.encode())


def _joined(lines: Iterable[Line]) -> list[Line]:
    runs = (list(run) for _, run in groupby(lines, lambda line: line.stage is None))
    return [Line("\n".join(line.text for line in run), run[-1].stage) for run in runs]


def _quote(line: Line, tagged: bool) -> ChatMessage:
    if line.stage is None:
        return {"role": "user", "content": line.text}
    return {
        "role": "assistant",
        "content": f"<state>{line.stage}</state>{line.text}" if tagged else line.text,
    }


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]
