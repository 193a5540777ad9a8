"""Which part of each car is damaged."""

import re
from collections import defaultdict

from app.intake.reader.free_text import joined, sliced, statements, trimmed
from app.intake.reader.message import Message
from app.intake.reader.parties import owner, party_of
from app.intake.reader.reading import Finding
from app.intake.reader.stance import is_in_doubt
from app.intake.reader.vocabulary import words
from app.intake.text import Span


def read_damage(message: Message) -> dict[str, Finding]:
    asked = message.asks_for("csbw")
    cue = words("{car_part}|{car_side}|{no_damage}" if asked else "{car_part}")
    if not cue.search(message.unread):
        return {}
    spans: dict[str, list[Span]] = defaultdict(list)
    doubtful: set[str] = set()
    keys: tuple[str, ...] = ()
    for start, end in _pieces(message):
        part = cue.search(message.unread, start, end)
        if part is None:
            # 车门，凹了一块 goes on about the part before it.
            for key in keys if asked and words("{damage}").search(message.unread, start, end) else ():
                spans[key].append(trimmed(message, start, end))
        elif not message.is_retracted(part.start()) and (asked or _is_damaged(message, part)):
            whose = owner(message, *part.span())
            both = words("{both_parties}").search(message.before(part.start()))
            keys = ("csbw1", "csbw2") if both else (f"csbw{whose.party}",)
            # In 车头撞到了柱子 only the part is the damage, and the rest is what happened.
            hit = words("{hitting}").search(message.text, part.end(), message.clause(part.end())[1])
            for key in keys:
                spans[key].append(trimmed(message, part.start(), min(end, hit.start()) if hit else end))
            if (not whose.sure and party_of(message.key) != whose.party) or is_in_doubt(
                message, *part.span()
            ):
                doubtful.update(keys)
    found = {
        key: sliced(message, key, joined(message, spans[key], reach=4)[0], key not in doubtful)
        for key in spans
    }
    return {key: finding for key, finding in found.items() if finding}


def _is_damaged(message: Message, part: re.Match[str]) -> bool:
    clause = message.before(part.start()) + message.after(part.start())
    intact = words("{intact}").match(message.after(part.end())) or words("{using}$").search(
        message.before(part.start())
    )
    return not intact and words("{damage}|{collision}|{damage_label}").search(clause) is not None


def _pieces(message: Message) -> list[Span]:
    """Statements, cut again where a party is named, since speech comes with no punctuation."""
    pieces: list[Span] = []
    for start, end in statements(message):
        cuts = [said.start() for said in words("{other_side}|{mine}").finditer(message.unread, start, end)]
        pieces += zip([start, *cuts], [*cuts, end], strict=True)
    return pieces
