"""The last four characters of ID and mobile numbers. A whole number gives only its tail."""

from collections.abc import Iterator
from itertools import cycle

from app.intake.fields import FIELDS
from app.intake.reader.digits import corrected_key, parsed, written
from app.intake.reader.message import Message
from app.intake.reader.parties import is_given_plainly, owner
from app.intake.reader.reading import Finding
from app.intake.reader.vocabulary import words
from app.intake.text import Span
from app.intake.values import parse_id_number, parse_mobile

_KINDS = ("sfzmwh", "sjwh")
_LABEL = "(?P<sfzmwh>{id_label})|(?P<sjwh>{mobile_label})|(?P<neither>{other_number_label})"
_NOT_A_PAIR = "{id_label}|{mobile_label}|{other_number_label}|{correction}|{other_side}|还是|或"


def read_tails(message: Message) -> dict[str, Finding]:
    return message.settle_by_key(_tails(message))


def _tails(message: Message) -> Iterator[tuple[str, Finding]]:
    numbers = list(_numbers(message))
    # Two numbers with no label come in the order in which they are asked for.
    paired = len(numbers) == 2 and message.asks_for("sfzmwh") and not message.says(_NOT_A_PAIR)
    for kind, (start, end) in zip(cycle(_KINDS), numbers):
        digits = written(message.text[start:end])
        if (meant := _key(message, digits, start, end)) is None:
            continue
        key, sure = (kind + meant[0][-1], False) if paired and len(digits) == 4 else meant
        message.take(start, end)
        if not message.is_retracted(start):
            whole = len(digits) == 4 or _whole_number(digits) is not None
            value = parsed(FIELDS[key].parse, digits[-4:])
            yield (
                key,
                message.finding(value, sure and whole and is_given_plainly(message, start, end), start, end),
            )


def _numbers(message: Message) -> Iterator[Span]:
    """Digits with pauses between them are one number if they add up to one, and otherwise several."""
    for run in words("{digit_run}").finditer(message.unread):
        digits = written(run[0])
        if len(digits) == 4 or _whole_number(digits):
            yield run.span()
        elif len(digits) == 8 and message.asks_for("sfzmwh") and not message.says(_NOT_A_PAIR):
            yield from (
                half.span() for half in words("{digit}(?:[ ,、]?.){3}").finditer(message.text, *run.span())
            )
        else:
            yield from (group.span() for group in words("[^, 、]{3,}").finditer(message.text, *run.span()))


def _key(message: Message, digits: str, start: int, end: int) -> tuple[str, bool] | None:
    """The field that a number is for, and whether that is certain."""
    label = _label(message, start, end)
    if label == "neither":
        return None
    kind = _whole_number(digits) or label
    whose = owner(message, start, end)
    meant = corrected_key(message, (kind,) if kind else _KINDS, digits[-4:])
    if meant and (not whose.named or meant[0].endswith(str(whose.party))):
        return meant
    if kind or message.asks_for(*_KINDS):
        return f"{kind or str(message.key)[:-1]}{whose.party}", whose.sure
    if words("{tail_label}.{0,2}$").search(message.before(start)):
        return f"{'sfzmwh' if digits.endswith('x') else 'sjwh'}{whose.party}", False
    return None


def _whole_number(digits: str) -> str | None:
    if len(digits) == 18 and parsed(parse_id_number, digits):
        return "sfzmwh"
    return "sjwh" if len(digits) >= 11 and parsed(parse_mobile, digits) else None


def _label(message: Message, start: int, end: int) -> str | None:
    if label := words(f"是[^,0-9]{{0,4}}?(?:{_LABEL})[^0-9]{{0,4}}$").match(message.after(end)):
        return label.lastgroup
    earlier = message.earlier(start)
    labels = list(words(_LABEL).finditer(earlier))
    if not labels:
        return None
    label, between = labels[-1], earlier[labels[-1].end() :]
    if "," not in between:
        return label.lastgroup
    # An earlier clause's label still holds if it has had no value yet, or if that value is being corrected.
    spent = words("{digit_run}|{ignorance}").search(between) and not words("{correction}").search(between)
    return None if spent or (label["neither"] and message.key) else label.lastgroup
