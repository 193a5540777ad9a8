"""JSON Lines with a message on each line. The chats of one file may be interleaved."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from app.backends.fastgpt.words import text_of
from app.records import Record
from app.services.importing.chats import (
    BadRecord,
    Chat,
    Fault,
    Said,
    heading,
    role_of,
    session_id_of,
)
from app.services.importing.time_stamps import time_stamp_of

_NAMED_SESSION = re.compile(r'"(?:session|chat)_?id"\s*:\s*"?([\w.:@-]+)', re.IGNORECASE)


def chats_in_lines(records: Iterable[Record]) -> Iterator[Chat | Fault]:
    """A chat stops at its first bad line: the log could never take that message in between later."""
    chats: dict[str, Chat] = {}
    stopped: set[str] = set()
    for record in records:
        fields = {heading(name): value for name, value in record.fields.items()}
        session_id = named[1] if (named := _NAMED_SESSION.search(record.text)) else None
        try:
            if record.error:
                raise BadRecord(record.error)
            session_id = session_id_of(_required(fields, "sessionId", "chatId"))
            said = _said(fields)
        except BadRecord as bad:
            waits = f"; the later messages of {session_id} wait until it is mended" if session_id else ""
            stopped.add(session_id or "")
            yield Fault(record.line, f"{bad}{waits}")
            continue
        if said and session_id not in stopped:
            chats.setdefault(session_id, Chat(record.line, session_id)).messages.append(said)
    yield from chats.values()


def _said(fields: dict[str, Any]) -> Said | None:
    """None for a system prompt or a tool's output, which nobody said."""
    name = _required(fields, "role", "obj")
    if heading(str(name)) in ("system", "tool"):
        return None
    if (role := role_of(name)) is None:
        raise BadRecord("the role is neither user nor assistant")
    content = _required(fields, "text", "content", "value")
    if type(content) not in (str, int, list):
        raise BadRecord("the text is neither a string nor a list of parts")
    variables = fields.get("variables") or {}
    if not isinstance(variables, dict):
        raise BadRecord("variables is not an object")
    return Said(
        role,
        text_of(content if isinstance(content, list) else str(content)),
        time_stamp_of(_first(fields, "timeStamp", "time", "createdAt")),
        {**variables, "stage": fields["stage"]} if "stage" in fields else variables,
    )


def _first(fields: dict[str, Any], *names: str) -> Any:
    return next((value for name in names if (value := fields.get(heading(name))) is not None), None)


def _required(fields: dict[str, Any], *names: str) -> Any:
    if (value := _first(fields, *names)) is None:
        raise BadRecord(f"it has no {names[0]}")
    return value
