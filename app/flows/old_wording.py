"""Reads a `wording.yaml` of AGENT_PROMPTS_DIR, which words the accident in a form older than flows."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from app.flows.documents import Document, read_document
from app.flows.merging import Content
from app.flows.mistakes import Mistake, Place, suggestion

_ATTRIBUTES = {
    "ask": ("fields", "ask"),
    "clarify": ("fields", "ask_again"),
    "statements": ("fields", "read_as"),
    "risks": ("handoffs", "ask"),
    "photos": ("stages", "photo"),
}
_SECTIONS = (*_ATTRIBUTES, "leads", "frames", "arrivals", "afterwards")
_MOVED: dict[Place, Place] = {
    ("leads", "greeting"): ("greeting",),
    ("frames", "count"): ("fields", "jdcsl", "read_as"),
}


def reworded(accident: Content, path: Path) -> Content:
    """What to lay over the accident. A line that the accident has no use for is passed over."""
    document, changes = read_document(path), dict[str, Any]()
    for place, text in _lines(document, accident):
        usual: Any = accident
        for key in place:
            usual = usual.get(key) if isinstance(usual, dict) else None
        text = re.sub(r"\{\d\}", "{}", text).replace(" | ", " ｜ ")
        is_known = usual is not None or place[:2] == ("wording", "arrivals")
        # A line that was only copied keeps its English.
        if is_known and text != str(usual).partition(" | ")[0]:
            holder = changes
            for key in place[:-1]:
                holder = holder.setdefault(str(key), {})
            holder[str(place[-1])] = text
    document.stop_at_mistakes()
    return changes


def _lines(document: Document, accident: Content) -> Iterator[tuple[Place, str]]:
    """Each line, with its place in a flow."""
    for section, lines in document.content.items():
        if section not in _SECTIONS:
            document.note(
                Mistake((section,), f"There is no key `{section}`. {suggestion(section, _SECTIONS)}")
            )
        elif not isinstance(lines, dict):
            document.note(Mistake((section,), f"`{section}` takes keys with their wording."))
        else:
            for name, text in lines.items():
                yield from _placed(document, section, name, text)
    # A field that the file has no question for was asked for by its label.
    match document.content:
        case {"ask": dict(asked), "frames": {"ask": str(frame)}} if frame != "请问{}是什么？":
            for key in accident["fields"].keys() - asked.keys():
                label = accident["fields"][key]["label"].partition(" | ")[0]
                yield ("fields", key, "ask"), frame.replace("{}", label)


def _placed(document: Document, section: str, name: str, text: object) -> Iterator[tuple[Place, str]]:
    owner, attribute = _ATTRIBUTES.get(section, ("", ""))
    place = _MOVED.get((section, name)) or ((owner, name, attribute) if owner else ("wording", section, name))
    if section == "statements" and isinstance(text, dict):
        for value, statement in text.items():
            yield (*place, str(value.lower() in ("true", "yes")).lower()), str(statement)
    elif section != "statements" and isinstance(text, str):
        yield place, text
    else:
        document.note(Mistake((section, name), f"`{name}` has not the form of the other lines of {section}."))
