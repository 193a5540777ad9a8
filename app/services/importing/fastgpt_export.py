"""The CSV that FastGPT exports from an app's chat logs: a chat on each row."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import tzinfo

from app.backends.fastgpt.variables import variable_names
from app.intake.flow import Flow
from app.records import Row
from app.services.importing.chats import BadRecord, Chat, Fault, heading, session_id_of
from app.services.importing.fastgpt_details import items_in, messages_of
from app.services.importing.time_stamps import time_stamp_of

_COLUMNS = {
    heading(name): column
    for column, names in {
        "details": ("对话详情", "conversation details", "chat details", "logs_keys_chatDetails"),
        "session": ("会话 ID", "session ID", "chat ID"),
        "count": ("消息总数", "message count", "total number of messages", "total messages"),
        "created": ("创建时间", "建立时间", "created time"),
        "updated": ("最后对话时间", "上次对话时间", "时间", "last conversation time", "time"),
    }.items()
    for name in names
}
_DEFUSED = re.compile(r"^'(?=[=+\-@|])")
"""FastGPT puts an apostrophe before what a spreadsheet would take for a formula."""


def is_header(cells: list[str]) -> bool:
    return any(_COLUMNS.get(heading(cell)) == "details" for cell in cells)


def chats_in_rows(header: Row, rows: Iterable[Row], zone: tzinfo, flow: Flow) -> Iterator[Chat | Fault]:
    names = [heading(cell) for cell in header.cells]
    # A variable's column is headed by its label.
    variables = {heading(field.label.zh): key for key, field in flow.fields.items()}
    variables |= {heading(name): name for name in variable_names(flow)}
    for row in rows:
        try:
            yield _chat(row, names, zone, variables)
        except BadRecord as bad:
            # A quote that is never closed takes the next chat with it.
            extent = f"; the row runs on to line {row.last_line}" if row.last_line > row.line else ""
            yield Fault(row.line, f"{bad}{extent}")


def _chat(row: Row, names: list[str], zone: tzinfo, by_heading: dict[str, str]) -> Chat:
    named = list(zip(names, row.cells, strict=False))
    # The first of two columns with one name is FastGPT's own. The other is a variable's.
    cells = {_COLUMNS[name]: cell for name, cell in reversed(named) if name in _COLUMNS}
    if not cells.get("details"):
        raise BadRecord("the row has no conversation details")
    items = items_in(cells["details"])
    chat = Chat(row.line, None, messages_of(items, zone))
    count = re.match(r"\d{1,9}", cells.get("count", ""))
    if count and int(count[0]) > len(items):
        chat.is_tail = True
        chat.notes.append(f"the export holds only the last {len(items)} of its {count[0]} messages")
    if cells.get("session", "") not in ("", "-", "'-"):
        chat.session_id = session_id_of(_DEFUSED.sub("", cells["session"]))
    elif items and items[0].id:
        chat.session_id = f"fastgpt-{items[0].id}"
        if chat.is_tail:
            chat.notes.append("it has no session id, so a later export of it would become another session")
    if not chat.messages:
        return chat
    _date(chat, cells)
    variables = {by_heading[name]: cell for name, cell in named if name in by_heading and cell}
    if variables and any(row.cells[len(names) :]):
        # FastGPT does not quote a variable's text.
        chat.notes.append("its variables are left out, since a comma in one has shifted their columns")
    else:
        chat.messages[-1] = replace(chat.messages[-1], variables=variables)
    return chat


def _date(chat: Chat, cells: dict[str, str]) -> None:
    """Where messages have no ids, the row's times are those of the caller's first and last."""
    places = [place for place, said in enumerate(chat.messages) if said.role == "caller"]
    for column, ends in (("updated", places[-1:]), ("created", [] if chat.is_tail else places[:1])):
        for place in ends:
            said = chat.messages[place]
            chat.messages[place] = replace(
                said, time_stamp=said.time_stamp or time_stamp_of(cells.get(column))
            )
