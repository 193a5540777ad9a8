"""Plates, and the last four characters of ID and mobile numbers, typed or spoken."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from difflib import SequenceMatcher

from app.intake.fields import FIELDS
from app.intake.reader.message import Message
from app.intake.reader.parties import Owner, owner
from app.intake.reader.reading import Finding
from app.intake.reader.stance import is_hedged
from app.intake.reader.vocabulary import words
from app.intake.values import parse_id_number, parse_mobile, parse_plate

_DIGITS = str.maketrans("零〇洞幺一二两三四五六七拐八九勾叉", "0001122345677899x", " ,、-·•.:")
_TAIL_LABEL = "(?P<sfzmwh>{id_label})|(?P<sjwh>{mobile_label})|(?P<none>{other_number_label})"
_TAILS = ("sfzmwh", "sjwh")


def read_numbers(message: Message) -> dict[str, Finding]:
    found: dict[str, list[Finding]] = defaultdict(list)
    for key, finding in (*_plates(message), *_tails(message)):
        found[key].append(finding)
    return {key: settled for key, findings in found.items() if (settled := message.settle(findings))}


def _plates(message: Message) -> Iterator[tuple[str, Finding]]:
    previous: tuple[int, int] | None = None
    plates = list(message.find("{plate}"))
    for said in plates:
        start, end = said.span()
        value = _parsed(parse_plate, said[0].translate(_DIGITS))
        if value is None and not _wants_plate(message, start):
            continue
        message.take(start, end)
        if message.is_retracted(start):
            continue
        whose = owner(message, start, end)
        if not whose.named:
            if previous and not words("{correction}").search(message.text, previous[1], start):
                whose = Owner(3 - previous[0], sure=len(plates) == 2)
            elif previous:
                whose = Owner(previous[0])
            elif len(plates) == 2 and not message.says("{correction}|{mine}|{other_side}"):
                whose = Owner(1)
            elif meant := _corrected(message, ("hphm",), value or ""):
                whose = Owner(int(meant[0][-1]), meant[1])
        elif not whose.sure:
            whose = Owner(2, sure=False)
        previous = whose.party, end
        yield (
            f"hphm{whose.party}",
            message.finding(value, whose.sure and not is_hedged(message, start, end), start, end),
        )


def _wants_plate(message: Message, position: int) -> bool:
    return (message.key or "").startswith("hphm") or "牌" in message.before(position)


def _tails(message: Message) -> Iterator[tuple[str, Finding]]:
    for start, end in _digit_runs(message):
        digits = message.text[start:end].translate(_DIGITS)
        kind = _labelled(message, start, end)
        if kind == "none":
            continue
        whose = owner(message, start, end)
        sure = len(digits) == 4
        if full := _full_number(digits):
            kind, sure = full, True
        meant = (
            None if whose.named and kind else _corrected(message, (kind,) if kind else _TAILS, digits[-4:])
        )
        if meant and not (whose.named and int(meant[0][-1]) != whose.party):
            kind, whose = meant[0][:-1], Owner(int(meant[0][-1]), meant[1])
        elif kind is None and (message.key or "").startswith(_TAILS):
            kind = str(message.key)[:-1]
        elif kind is None and words("{tail_label}.{0,2}$").search(message.before(start)):
            kind, sure = "sfzmwh" if digits.endswith("x") else "sjwh", False
        if kind is None:
            continue
        message.take(start, end)
        if not message.is_retracted(start):
            key = f"{kind}{whose.party}"
            value = _parsed(FIELDS[key].parse, digits[-4:]) if len(digits) >= 4 else None
            yield (
                key,
                message.finding(
                    value, sure and whose.sure and not is_hedged(message, start, end), start, end
                ),
            )


def _digit_runs(message: Message) -> Iterator[tuple[int, int]]:
    """Digits with pauses between them are one number if they add up to one, and otherwise several."""
    for run in words("{digit_run}").finditer(message.unread):
        digits = run[0].translate(_DIGITS)
        if len(digits) == 4 or _full_number(digits):
            yield run.span()
        else:
            groups = re.compile("[^, 、]{3,}").finditer(message.text, *run.span())
            yield from (group.span() for group in groups)


def _full_number(digits: str) -> str | None:
    if len(digits) == 18 and _parsed(parse_id_number, digits):
        return "sfzmwh"
    return "sjwh" if len(digits) >= 11 and _parsed(parse_mobile, digits) else None


def _labelled(message: Message, start: int, end: int) -> str | None:
    if label := words(f"是[^,0-9]{{0,4}}?(?:{_TAIL_LABEL})[^0-9]{{0,4}}$").match(message.after(end)):
        return label.lastgroup
    labels = list(words(_TAIL_LABEL).finditer(message.earlier(start)))
    if not labels:
        return None
    between = labels[-1].string[labels[-1].end() :]
    # A label of an earlier clause still holds if it has had no value yet, or if that value is being corrected.
    spent = (
        "," in between
        and words("{digit_run}|{ignorance}").search(between)
        and not words("{correction}").search(between)
    )
    return None if spent or ("," in between and labels[-1]["none"] and message.key) else labels[-1].lastgroup


def _corrected(message: Message, kinds: tuple[str, ...], value: str) -> tuple[str, bool] | None:
    """Which of the values read back a new one with no owner replaces, and whether that is certain."""
    old = {key: str(old).lower() for key, old in message.asked.read_back.items() if key[:-1] in kinds}
    if not old or message.says("{other_side}|我的"):
        return None
    spoken = message.text.translate(_DIGITS)
    quoted = [key for key in old if old[key] in spoken]
    if len(old) == 1 or len(quoted) == 1:
        return (quoted or list(old))[0], True
    return max(old, key=lambda key: SequenceMatcher(None, old[key], value.lower()).ratio()), False


def _parsed(parse: Callable[[str], object], raw: str) -> str | None:
    try:
        return str(parse(raw))
    except ValueError:
        return None
