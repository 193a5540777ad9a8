"""The cell of FastGPT's export that holds a chat's messages, as JSON."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, tzinfo
from typing import Any

from app.backends.fastgpt.words import split_stage, text_of
from app.services.importing.chats import BadRecord, Role, Said, role_of

_OBJECT_ID = re.compile("[0-9a-f]{24}")
_SPREADSHEET_CELL = 32_767
_ONLY_IN_REPLIES = ("reasoning", "tool", "tools", "interactive")


@dataclass(frozen=True, slots=True)
class Item:
    id: str | None
    role: Role | None
    """Where the item names or betrays its speaker."""
    parts: list[Any]


def items_in(cell: str) -> list[Item]:
    # Newer versions quote the cell twice.
    once = cell[1:-1].replace('""', '"') if cell.startswith('"') and cell.endswith('"') else cell
    try:
        details = json.loads(once, strict=False)
    except (ValueError, RecursionError):
        is_cut = 0.95 * _SPREADSHEET_CELL < len(cell) <= _SPREADSHEET_CELL
        hint = f": a spreadsheet cuts a cell at {_SPREADSHEET_CELL} characters" if is_cut else ""
        raise BadRecord(f"the conversation details are not JSON{hint}") from None
    if not isinstance(details, list):
        raise BadRecord("the conversation details are not a list of messages")
    return [_item(entry) for entry in details]


def messages_of(items: list[Item], zone: tzinfo) -> list[Said]:
    return [said for item, role in zip(items, _roles(items), strict=True) for said in _said(item, role, zone)]


def _item(entry: object) -> Item:
    match entry:
        case list(parts):
            return Item(None, _betrayed_role(parts), parts)
        case {"value": list(parts), **more}:
            name, role = str(more.get("id")), role_of(more.get("obj") or more.get("role"))
            return Item(name if _OBJECT_ID.fullmatch(name) else None, role or _betrayed_role(parts), parts)
    raise BadRecord("a message in the conversation details has no list of parts")


def _betrayed_role(parts: list[Any]) -> Role | None:
    if any(isinstance(part, dict) and any(map(part.get, _ONLY_IN_REPLIES)) for part in parts):
        return "assistant"
    return None


def _roles(items: list[Item]) -> list[Role]:
    """The export names no speaker. FastGPT saves a message and its reply together, so they alternate."""
    if all(item.role for item in items):
        return [item.role for item in items if item.role]
    roles: list[Role] = ["assistant" if place % 2 else "caller" for place in range(len(items))]
    fits = all(item.role in (None, role) for item, role in zip(items, roles, strict=True))
    # An odd number means that one was deleted. It was the last only if every reply shows itself to be one.
    is_sure = len(items) % 2 == 0 or all(it.role or split_stage(text_of(it.parts))[0] for it in items[1::2])
    if not (fits and is_sure):
        raise BadRecord(
            "its messages do not come in pairs, so who said what is unknown; give it as JSON Lines"
        )
    return roles


def _said(item: Item, role: Role, zone: tzinfo) -> Iterator[Said]:
    # A MongoDB id starts with the second at which it was made.
    at = datetime.fromtimestamp(int(item.id[:8], 16), zone).isoformat() if item.id else None
    start = 0
    for end, part in enumerate(item.parts, 1):
        match part:
            case {"interactive": {"params": {"userSelectedVal": str(choice)}}} if choice:
                # FastGPT keeps the caller's choice inside the reply that offered it.
                yield from (Said(role, text_of(item.parts[start:end]), at), Said("caller", text_of(choice)))
                start = end
    if start == 0 or item.parts[start:]:
        yield Said(role, text_of(item.parts[start:]), at)
