"""The parties' names."""

from collections.abc import Iterator

from app.intake.fields import FIELDS
from app.intake.reader.digits import parsed
from app.intake.reader.message import Message
from app.intake.reader.parties import is_given_plainly, owner
from app.intake.reader.reading import Finding
from app.intake.reader.vocabulary import words


def read_names(message: Message) -> dict[str, Finding]:
    return message.settle_by_key(_names(message))


def _names(message: Message) -> Iterator[tuple[str, Finding]]:
    first = True
    for start, end, introduced in _candidates(message):
        name = message.text[start:end]
        if message.is_retracted(start) or words("{not_a_name}").search(name) or message.in_question(end):
            continue
        whose = owner(message, start, end)
        key = f"xm{whose.party}"
        shaped = words("{full_name}").fullmatch(name) is not None
        answers = first and message.key == key and not words("{place_word}|{car_part}").search(name)
        if not (shaped or introduced or answers):
            continue
        whole = (shaped or (introduced and len(name) < 4)) and not words("{partial_name}").search(name)
        # With both names read back, one with no owner could be either.
        owned = whose.sure and (whose.named or not {"xm1", "xm2"} <= message.asked.read_back.keys())
        typed = message.typed(start, end)
        value = parsed(FIELDS[key].parse, typed if name.isascii() else "".join(typed.split()))
        yield (
            key,
            message.finding(value, whole and owned and is_given_plainly(message, start, end), start, end),
        )
        message.take(start, end)
        first = False


def _candidates(message: Message) -> Iterator[tuple[int, int, bool]]:
    """Where a name may stand, and whether words such as 我叫 introduce it."""
    for said in words("{name_intro}(?P<name>{name})(?={name_end})").finditer(message.unread):
        yield *said.span("name"), True
    name_read_back = any(key.startswith("xm") for key in message.asked.read_back)
    if message.asks_for("xm"):
        template = "(?:^|(?<=[,是])){name_lead}{0,4}(?P<name>{name})(?={name_end})"
    elif name_read_back and message.says("{name_label}|不是{full_name}"):
        template = "(?:是|叫|改成)(?P<name>{full_name})(?={name_end})"
    else:
        template = "(?:^|(?<=,))(?:我是|本人)(?P<name>{full_name})(?={name_end})"
    for said in words(template).finditer(message.unread):
        if not words("{spelling_a_name}").match(message.text, said.start("name")):
            yield *said.span("name"), False
