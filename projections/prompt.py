"""Builds a model's exact input from its recorded segments. Live calls are built by this same code."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, TypedDict

import rfc8785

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
            messages += (_quote(lines[seq], segment.tagged) for seq in segment.events)
        else:
            parts = (part if isinstance(part, str) else templates[part.template] for part in segment.parts)
            messages.append({"role": segment.role, "content": "".join(parts)})
    return messages


def digest_of_request(messages: Sequence[ChatMessage]) -> str:
    return _digest(rfc8785.dumps([[message["role"], message["content"]] for message in messages]))


def digest_of_template(text: str) -> str:
    return _digest(text.encode())


def _quote(line: Line, tagged: bool) -> ChatMessage:
    if line.stage is None:
        return {"role": "user", "content": line.text}
    return {
        "role": "assistant",
        "content": f"<state>{line.stage}</state>{line.text}" if tagged else line.text,
    }


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]
