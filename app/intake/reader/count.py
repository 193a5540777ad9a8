"""How many motor vehicles the caller says there were."""

import re
from dataclasses import replace

from app.intake.fields import FIELDS
from app.intake.reader.message import Message
from app.intake.reader.reading import Finding
from app.intake.reader.stance import is_in_doubt, is_supposed, stance
from app.intake.reader.vocabulary import is_known_lead, words

_COUNTED = (
    "(?<![第这那哪每另头幺])(?<!{numeral})(?P<number>{numeral}{1,3}+){vehicle_unit}(?P<kind>{vehicle_kind})?"
)
_SPOKEN = str.maketrans({"俩": "两", "仨": "三"})


def read_count(message: Message) -> Finding | None:
    """Only a count that is stated: 追尾 and 撞了一辆车 give none."""
    counts = [count for group in _lists(message) if (count := _total(message, group))]
    for said in message.find("(?P<one>{one_vehicle})|{two_vehicles}"):
        if (finding := stance(message, *said.span())) and finding.value:
            counts.append(replace(finding, value=1 if said["one"] else 2))
    if counts:
        total = message.settle(counts)
        added = total and words("{one_more}").search(message.text, message.locate(total.span)[1])
        return replace(total, sure=False) if total and (added or message.says("{without_me}")) else total
    return (
        _answered(message)
        if "jdcsl" in (message.key, *message.asked.read_back) or message.says("车辆?数")
        else None
    )


def _lists(message: Message) -> list[list[re.Match[str]]]:
    """Counted vehicles, with those of one list together, as in 一辆轿车和一辆货车."""
    lists: list[list[re.Match[str]]] = []
    for counted in words(_COUNTED).finditer(message.unread):
        if message.is_retracted(counted.start()) or is_supposed(message, *counted.span()):
            continue
        last = lists[-1][-1] if lists else None
        listed = last and last["kind"] and counted["kind"] and counted["kind"] != "车"
        if last and listed and words("{list_joint}").fullmatch(message.text, last.end(), counted.start()):
            lists[-1].append(counted)
        else:
            lists.append([counted])
    return lists


def _total(message: Message, group: list[re.Match[str]]) -> Finding | None:
    start, end = group[0].start(), group[-1].end()
    before, after = message.before(start), message.after(end)
    motor = [counted for counted in group if not words("{non_motor}").search(counted[0])]
    numbers = [_number(counted["number"]) for counted in motor]
    if not motor or words("{not_involved}$").search(before) or words("{not_a_count}").match(after):
        return None
    if None in numbers:
        return message.finding(None, False, start, end)
    total = sum(number or 0 for number in numbers)
    summed = words("{in_all}$").search(before) is not None
    if not summed and words("{some_of_them}$").search(before):
        may_be_more = (total > 1 and len(group) > 1) or message.says("{without_me}")
        return message.finding(None, False, start, end) if may_be_more else None
    if total == 1 and len(group) == 1 and not summed:
        alone = words("(?:^|[辆台]是|{correction_marker}){answer_lead}*$").search(before) and words(
            "{filler}*吧?"
        ).fullmatch(after)
        if message.key != "jdcsl" or not alone:
            return None
    unclear = any(words("{maybe_non_motor}").search(counted[0]) for counted in motor)
    # 两辆车 may count a bicycle that is named elsewhere.
    unclear |= len(group) == 1 and total > 1 and message.says("(?<![没无是])(?<!没有)一辆是?{non_motor}")
    # Unasked, a number of vehicles is the accident's only if they stand alone or do something together.
    unclear |= message.key != "jdcsl" and not words("{count_of_the_accident}").match(after)
    unclear |= not is_known_lead(before, "count")
    unclear |= words("{asking}|{narrowing_a_count}").match(after) is not None
    sure = not unclear and not is_in_doubt(message, start, end)
    return message.finding(total if total < 100 else None, sure, start, end)


def _answered(message: Message) -> Finding | None:
    """Answers that are a count only because a count was asked for."""
    counts = []
    for said in words(
        "(?:^|(?<=[,是成就共])){answer_lead}{0,3}({numeral}{1,3})个?(?={filler}*吧?(?:,|$))"
    ).finditer(message.unread):
        if not message.is_retracted(said.start(1)):
            counts.append(
                message.finding(_number(said[1]), not is_in_doubt(message, *said.span(1)), *said.span())
            )
    if counts or message.key != "jdcsl":
        return message.settle(counts)
    if both := words("{both_of_us}").search(message.text):
        return message.finding(2, not message.says("{one_more}|{hedge}"), *both.span())
    if alone := words("{only_me}").search(message.text):
        return message.finding(1, not message.says("{other_side}|追尾|{hedge}"), *alone.span())
    return None


def _number(said: str) -> int | None:
    if words("{numeral_range}").search(said):
        return None
    try:
        return int(str(FIELDS["jdcsl"].parse(said.translate(_SPOKEN))))
    except ValueError:
        return None
