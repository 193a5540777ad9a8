"""The place, the damage and what happened, each as a slice of the caller's own words."""

import re
from collections import defaultdict

from app.intake.fields import FIELDS
from app.intake.reader.message import Message
from app.intake.reader.parties import owner, party_of
from app.intake.reader.reading import Finding
from app.intake.reader.stance import is_supposed
from app.intake.reader.vocabulary import words
from app.intake.text import Span

FREE_TEXT_KEYS = ("sgyy", "sgdd", "csbw1", "csbw2")


def read_place(message: Message) -> Finding | None:
    places = [place for stretch in _statements(message) if (place := _place(message, *stretch))]
    return _slice(message, "sgdd", _joined(message, places), sure=True)


def _place(message: Message, start: int, end: int) -> Span | None:
    text = words("{no_place}").sub(lambda word: "_" * len(word[0]), message.unread[start:end])
    first = words("{place_word}").search(text)
    if not first or message.is_retracted(start + first.start()) and "是" not in text[2 : first.start()]:
        return None
    asked = message.key == "sgdd"
    anchors = list(words("{place_anchor}").finditer(text, 0, first.start()))
    lead = anchors[-1] if anchors else words("{answer_lead}*").match(text)
    begin = lead.end() if lead else 0
    if words("{not_in_a_place_name}").search(text, begin, first.start()) or words("{moving_to}$").search(
        text, 0, begin
    ):
        return None
    action = words("{place_stop}").search(text, first.end())
    limit = action.start() if action else len(text)
    finish = max(
        word.end() for word in words("{place_word}{place_tail}*").finditer(text, first.start(), limit)
    )
    if asked and not action:
        finish = max(finish, _trimmed(message, start, end)[1] - start)
    if (
        not asked
        and not anchors
        and (begin == first.start() or (finish < len(text) and not action and len(text) - finish > 4))
    ):
        return None
    return start + begin, start + finish


def read_damage(message: Message) -> dict[str, Finding]:
    asked = (message.key or "").startswith("csbw")
    part = "{car_part}|{car_side}|{no_damage}" if asked else "{car_part}"
    spans: dict[str, list[Span]] = defaultdict(list)
    doubtful = set()
    for start, end in _by_owner(message):
        said = words(part).search(message.unread, start, end)
        if said is None:
            if asked and spans and words("{damage}").search(message.unread, start, end):
                spans[next(reversed(spans))].append(_trimmed(message, start, end))
            continue
        clause = message.before(said.start()) + message.after(said.start())
        if message.is_retracted(said.start()) or not (
            asked
            or (
                words("{damage}|{collision}|{damage_label}").search(clause)
                and not words("{intact}").match(message.after(said.end()))
            )
        ):
            continue
        whose = owner(message, *said.span())
        # In 车头撞到了柱子 only the part is the damage; the rest is what happened.
        hit = words("{hitting}").search(message.unread, said.end(), end)
        span = said.start(), hit.start() if hit else _trimmed(message, said.start(), end)[1]
        both = words("{both_parties}").search(message.before(said.start()))
        for key in ("csbw1", "csbw2") if both else (f"csbw{whose.party}",):
            spans[key].append(span)
            if not whose.sure and party_of(message.key) != whose.party:
                doubtful.add(key)
    found = {
        key: _slice(message, key, _joined(message, parts, "[^,]{0,6}"), key not in doubtful)
        for key, parts in spans.items()
    }
    return {key: finding for key, finding in found.items() if finding}


def _by_owner(message: Message) -> list[Span]:
    """Statements, cut again where a party is named, since speech comes with no punctuation."""
    pieces = []
    for start, end in _statements(message):
        cuts = [said.start() for said in words("{other_side}|{mine}").finditer(message.unread, start, end)]
        pieces += zip([start, *cuts], [*cuts, end], strict=True)
    return pieces


def read_description(message: Message, details: list[Finding]) -> Finding | None:
    """`details` are the time, place and damage, which a description may hold but cannot consist of."""
    asked = message.key == "sgyy"
    rest = list(message.unread)
    for detail in details:
        start, end = message.locate(detail.span)
        rest[start:end] = "_" * (end - start)
    undetailed = "".join(rest)
    spans, crashes = [], []
    for start, end in _statements(message):
        lead = words("{description_lead}*").match(undetailed, start, end)
        span = _trimmed(message, lead.end() if lead else start, end)
        clause = undetailed[start:end]
        if (
            words("{no_description}").fullmatch(clause)
            or span[0] >= span[1]
            or words("{retraction}").match(clause)
        ):
            continue
        if words("(?<![没未])(?<!没有){collision}").search(clause):
            crashes.append(span)
        elif not words("{manoeuvre}").search(clause) and not (asked and clause.strip("_")):
            continue
        spans.append(span)
    if not crashes:
        return None
    return _slice(message, "sgyy", _joined(message, spans, "[^,]{0,4}", around=crashes), sure=True)


def read_uncued(message: Message) -> Finding | None:
    """The answer to a question for free text, when nothing in it shows that it is one."""
    spans = [_trimmed(message, *stretch) for stretch in _statements(message)]
    if not spans or message.key not in FREE_TEXT_KEYS:
        return None
    lead = words("{answer_lead}*").match(message.text, *spans[0])
    start, end = lead.end() if lead else spans[0][0], spans[-1][1]
    if (
        end - start < 2
        or words("{says_nothing}").fullmatch(message.text, start, end)
        or not re.search(r"[一-鿿a-z]", message.text[start:end])
    ):
        return None
    return _slice(message, message.key, (start, end), sure=False)


def _statements(message: Message) -> list[Span]:
    return [
        (start, end)
        for start, end in message.stretches()
        if not is_supposed(message, min(start + 3, end), end)
    ]


def _trimmed(message: Message, start: int, end: int) -> Span:
    tail = words("{trailing}+$").search(message.text, max(start, end - 8), end)
    return start, tail.start() if tail else end


def _joined(
    message: Message, spans: list[Span], lead: str = "[^,]{0,3}", around: list[Span] | None = None
) -> Span | None:
    """The first run of spans in adjacent clauses, or the first after the caller's last correction."""
    runs: list[Span] = []
    for start, end in spans:
        gap = message.text[runs[-1][1] : start] if runs else ""
        if runs and words("{correction}").search(gap):
            runs = [(start, end)]
        elif runs and words(f"[^,]{{0,2}},*{lead}").fullmatch(gap):
            runs[-1] = runs[-1][0], end
        else:
            runs.append((start, end))
    return next(
        (run for run in runs if not around or any(run[0] <= start < run[1] for start, _ in around)), None
    )


def _slice(message: Message, key: str, span: Span | None, sure: bool) -> Finding | None:
    if span is None or span[0] >= span[1]:
        return None
    try:
        return message.finding(str(FIELDS[key].parse(message.typed(*span))), sure, *span)
    except ValueError:
        return None
