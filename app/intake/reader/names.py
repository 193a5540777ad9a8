"""The parties' names."""

from collections import defaultdict
from collections.abc import Iterator

from app.intake.fields import FIELDS
from app.intake.reader.message import Message
from app.intake.reader.parties import owner
from app.intake.reader.reading import Finding
from app.intake.reader.stance import is_hedged
from app.intake.reader.vocabulary import words


def read_names(message: Message) -> dict[str, Finding]:
    found: dict[str, list[Finding]] = defaultdict(list)
    for start, end, introduced in _candidates(message):
        name = message.text[start:end]
        if message.is_retracted(start) or words("{not_a_name}").search(name) or message.in_question(end):
            continue
        shaped = words("{full_name}").fullmatch(name) is not None
        whose = owner(message, start, end)
        key = f"xm{whose.party}"
        if (
            not shaped
            and not introduced
            and (message.key != key or found or words("{place_word}|{car_part}").search(name))
        ):
            continue
        sure = (
            (shaped or (introduced and len(name) < 4)) and whose.sure and not is_hedged(message, start, end)
        )
        # With several values read back, a bare name could be either party's.
        sure &= whose.named or not {"xm1", "xm2"} <= message.asked.read_back.keys()
        try:
            typed = message.typed(start, end)
            value = FIELDS[key].parse(typed if name.isascii() else "".join(typed.split()))
        except ValueError:
            continue
        found[key].append(
            message.finding(str(value), sure and not words("{partial_name}").search(name), start, end)
        )
        message.take(start, end)
    return {key: settled for key, findings in found.items() if (settled := message.settle(findings))}


def _candidates(message: Message) -> Iterator[tuple[int, int, bool]]:
    """Where a name may stand, and whether words such as 我叫 introduce it."""
    for said in words("{name_intro}(?P<name>{name})(?={name_end})").finditer(message.unread):
        yield *said.span("name"), True
    if (message.key or "").startswith("xm"):
        template = "(?:^|(?<=[,是])){name_lead}{0,4}(?P<name>{name})(?={name_end})"
    elif any(key.startswith("xm") for key in message.asked.read_back) and message.says(
        "{name_label}|不是{full_name}"
    ):
        template = "(?:是|叫|改成)(?P<name>{full_name})(?={name_end})"
    else:
        template = "(?:^|(?<=,))(?:我是|本人)(?P<name>{full_name})(?={name_end})"
    for said in words(template).finditer(message.unread):
        if not words("{spelling_a_name}").match(message.text, said.start("name")):
            yield *said.span("name"), False
