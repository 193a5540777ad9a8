"""Lengths of time and their direction: 半个多钟头前, 快二十分钟了, 三天前."""

import calendar
import re
from datetime import date, timedelta
from typing import Literal

from app.intake.time.numerals import NUMBER, ONE_TO_NINE, TO, UnreadableError, amount
from app.intake.time.words import DAYS_IN, MINUTES_IN, MONTHS_IN

# Short units are common in other senses (扣三分, 两个字), and count only in the company shown.
_POINTED = "(?=多?(?:左右)?[之以]?[前后])"
_UNIT = (
    rf"秒钟?|分钟|刻钟|小时|钟头|mins?|天|周(?![一二三四五六日末围边])|星期|礼拜|(?<=[个半多粒])钟"
    rf"|(?<=[个半多])月|(?:分|h|年|(?<=个)字|(?<=[两几])日){_POINTED}"
)
OFFSET = (
    "(?P<back>(?<![^,;。就是在概约])前面?)?"
    "(?P<bound>不到|没到|不足|不超过|最多|顶多|没|(?<![太很赶尽])快|将近|接近|小|至少|起码|超过)?有?"
    rf"(?:(?P<least>{NUMBER})个?(?:{TO}|、|或者?))?"
    rf"(?P<count>(?:{ONE_TO_NINE}点五|[1-9]点5)(?=个?(?:小时|钟))|好几|个把|大半|半|{NUMBER}|个(?=[半多]))"
    rf"(?P<over>[多来])?[个粒拉]?(?P<half>半)?(?P<over_unit>[多来])?(?P<unit>{_UNIT})(?P<half_after>半(?![个小]))?"
    rf"(?:(?<=[时头])[零又]?(?P<minutes>{NUMBER})[多来]?(?P<minutes_unit>分钟?|刻钟?))?"
    "(?P<rough>多一?点儿?|多|出头|不到|左右|上下|前后)?(?:的时间|的样子)?"
    "(?:(?P<ago>[之以]前|前(?!面(?!包)|[方边头]))|(?P<ahead>[之以过]后|后(?![面方边头车]))|(?P<inside>[之以]?内))?"
)

_SHARE_OF_BOUND = {
    **dict.fromkeys(["不到", "没到", "不足", "不超过", "最多", "顶多"], (0.7, 1.0)),
    **dict.fromkeys(["快", "将近", "接近", "小"], (0.85, 1.0)),
    **dict.fromkeys(["至少", "起码", "超过"], (1.0, 1.5)),
}
_SHARE_OF_NEXT_STEP = {"多": 0.9, "来": 0.35, "出头": 0.3, "多点": 0.3, "多一点": 0.3}
_ABOUT = ("左右", "上下", "前后")


def direction(offset: re.Match[str]) -> Literal["ago", "ahead"] | None:
    if offset["ahead"]:
        return "ahead"
    return "ago" if offset["ago"] or offset["back"] else None


def counts_days(offset: re.Match[str]) -> bool:
    return offset["unit"] not in MINUTES_IN


def is_loose(offset: re.Match[str]) -> bool:
    """前两天 and 一个月前 are seldom meant to the day, and 至少十分钟 has no far end."""
    roughly_in_days = counts_days(offset) and (bool(offset["back"]) or DAYS_IN.get(offset["unit"]) != 1)
    return roughly_in_days or offset["bound"] in ("至少", "起码", "超过")


def minutes(offset: re.Match[str]) -> tuple[float, float]:
    """The shortest and longest reading of an offset that does not count days."""
    low, high = (count * MINUTES_IN[offset["unit"]] for count in _count(offset))
    if offset["minutes"]:
        scale = 15 if offset["minutes_unit"].startswith("刻") else 1
        more = amount(offset["minutes"])
        low, high = low + more[0] * scale, high + more[1] * scale
    if offset["rough"] in _ABOUT and low == high:
        margin = min(low / 5, 10)
        return low - margin, high + margin
    return low, high


def dates(offset: re.Match[str], today: date, sign: int) -> tuple[date, date]:
    """The first and last day that an offset in days, weeks, months or years can mean."""
    low, high = _count(offset)
    if offset["unit"] in MONTHS_IN:
        ends = [_months_later(today, sign * count * MONTHS_IN[offset["unit"]]) for count in (low, high)]
    elif low * DAYS_IN[offset["unit"]] < 1 and not offset["inside"]:  # 半天 is only "a long while"
        raise UnreadableError
    else:
        ends = [today + timedelta(sign * round(count * DAYS_IN[offset["unit"]])) for count in (low, high)]
    return min(ends), max(ends)


def _count(offset: re.Match[str]) -> tuple[float, float]:
    low, high = amount("一" if offset["count"] == "个" else offset["count"])
    if offset["least"]:
        low = amount(offset["least"])[0]
    if offset["half"] or offset["half_after"]:
        low, high = low + 0.5, high + 0.5
    over = offset["over"] or offset["over_unit"] or (offset["rough"] or "").rstrip("儿")
    if not offset["minutes"]:
        high += _SHARE_OF_NEXT_STEP.get(over, 0) * _next_step(high, offset["unit"])
    least, most = _SHARE_OF_BOUND.get(offset["bound"] or offset["rough"], (1, 1))
    if low > high:
        raise UnreadableError
    return 0 if offset["inside"] else low * least, high * most


def _next_step(count: float, unit: str) -> float:
    """How far 多 reaches: 二十多 stops short of thirty, and 半个多 well short of one."""
    if count % 1:
        return 0.4
    return 10 if count % 10 == 0 and unit != "年" else 1


def _months_later(day: date, months: float) -> date:
    year, month = divmod(day.year * 12 + day.month - 1 + int(months), 12)
    last = calendar.monthrange(year, month + 1)[1]
    return date(year, month + 1, min(day.day, last)) + timedelta(round((months - int(months)) * 30))
