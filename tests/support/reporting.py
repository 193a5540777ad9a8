"""The reporting views, and what the Python fold says they should hold."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime

import psycopg
from psycopg.rows import dict_row

from projections.conversation import Conversation
from projections.events import Recorded
from projections.events.session import ConversationDeleted, ConversationStarted, SessionErased
from projections.session import SESSION_FOLD


def view(url, name, where="true", parameters=None):
    with psycopg.connect(url, row_factory=dict_row) as connection:
        return connection.execute(f"SELECT * FROM reporting.{name} WHERE {where}", parameters).fetchall()


def columns(rows, names):
    """As a multiset, since views have no order."""
    return Counter(tuple(_hashable(row[name]) for name in names.split()) for row in rows)


def _hashable(value):
    return tuple(value) if isinstance(value, list) else value


@dataclass
class Told:
    """One conversation: each of its events with the fold's state after it."""

    started_at: datetime
    imported: bool
    steps: list[tuple[Recorded, Conversation]] = field(default_factory=list)
    deleted: bool = False
    erased: bool = False

    @property
    def last(self):
        return self.steps[-1][1]


def conversations_of(history):
    session, told = SESSION_FOLD.initial, []
    for recorded in history:
        session = SESSION_FOLD.evolve(session, recorded)
        match recorded.event:
            case ConversationStarted(imported=imported):
                told.append(Told(recorded.recorded_at, imported))
            case ConversationDeleted():
                told[-1].deleted = True
            case SessionErased():
                for earlier in told:
                    earlier.erased = True
        if told and not told[-1].erased:
            told[-1].steps.append((recorded, session.all[-1]))
    return told


def turns_in(conversation):
    return sum(message.role == "caller" for message in conversation.messages)
