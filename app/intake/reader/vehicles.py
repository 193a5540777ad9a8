"""How many motor vehicles the caller says there were, and whether a non-motor vehicle was involved."""

import re
from dataclasses import replace

from app.intake.fields import FIELDS
from app.intake.reader.answers import combine
from app.intake.reader.message import Message
from app.intake.reader.reading import Finding
from app.intake.reader.stance import is_hedged, is_supposed, stance
from app.intake.reader.vocabulary import words

_COUNTED = "(?<![第这那哪每另头幺])(?P<number>{numeral}+){vehicle_unit}(?P<kind>{vehicle_kind})?"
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
        return replace(total, sure=False) if total and added else total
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
        return message.finding(None, False, start, end) if total > 1 and len(group) > 1 else None
    if total == 1 and len(group) == 1 and not summed:
        alone = words("{answer_lead}*").fullmatch(before) and words("{filler}*吧?").fullmatch(after)
        if message.key != "jdcsl" or not alone:
            return None
    unclear = any(words("{maybe_non_motor}").search(counted[0]) for counted in motor)
    # 两辆车 may count a bicycle that is named elsewhere.
    unclear |= len(group) == 1 and total > 1 and message.says("(?<![没无是])(?<!没有)一辆是?{non_motor}")
    sure = not unclear and not is_hedged(message, start, end) and not words("{asking}|以上|多").match(after)
    return message.finding(total if total < 100 else None, sure, start, end)


def _answered(message: Message) -> Finding | None:
    """Answers that are a count only because a count was asked for."""
    counts = []
    for said in words(
        "(?:^|(?<=[,是成就共])){answer_lead}{0,3}({numeral}+)个?(?={filler}*吧?(?:,|$))"
    ).finditer(message.unread):
        if not message.is_retracted(said.start(1)) and len(said[1]) < 4:
            counts.append(
                message.finding(_number(said[1]), not is_hedged(message, *said.span(1)), *said.span())
            )
    if counts or message.key != "jdcsl":
        return message.settle(counts)
    if said := words("{both_of_us}").search(message.text):
        return message.finding(2, not message.says("{one_more}|{hedge}"), *said.span())
    if said := words("{only_me}").search(message.text):
        return message.finding(1, not message.says("{other_side}|追尾|{hedge}"), *said.span())
    return None


def _number(said: str) -> int | None:
    if words("{numeral_range}").search(said):
        return None
    try:
        return int(str(FIELDS["jdcsl"].parse(said.translate(_SPOKEN))))
    except ValueError:
        return None


def read_non_motor(message: Message, short: Finding | None) -> Finding | None:
    asked = message.key == "ywfjdc"
    clear: list[Finding] = []
    unclear: list[Finding] = []
    for said in message.find("(?P<clear>{non_motor})|{maybe_non_motor}"):
        if (finding := stance(message, *said.span())) is None:
            continue
        if not finding.value:
            # 不是自行车 leaves other kinds open.
            clear.append(replace(finding, sure=finding.sure and (asked or "非机动" in said[0])))
            message.take(*message.locate(finding.span))
        elif said["clear"] and not words("{bystander}$").search(message.before(said.start())):
            clear.append(replace(finding, sure=finding.sure and not message.in_question(said.end())))
        else:
            unclear.append(message.finding(None, False, *said.span()))
    motor = _motor_only(message, "{all_motor}|{a_car}" if asked else "{all_motor}")
    if involved := [finding for finding in clear if finding.value]:
        return combine(message.settle(clear + motor if message.says("{withdrawal}") else involved), short)
    if asked and (said := words("{two_wheels}").search(message.text)):
        return stance(message, *said.span())
    if unclear and not motor and not message.says("{electric_car}"):
        return short if short and short.value else unclear[0]
    return combine(max(clear + motor, key=lambda finding: finding.sure, default=None), short)


def _motor_only(message: Message, template: str) -> list[Finding]:
    stances = (stance(message, *said.span()) for said in message.find(template))
    return [replace(finding, value=False) for finding in stances if finding and finding.value]
