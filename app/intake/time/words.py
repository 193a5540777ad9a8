"""The words for days, parts of a day and units, as `plain` spells them."""

import re
from collections.abc import Iterable
from typing import TypeVar

from app.frozen import frozen

_Meaning = TypeVar("_Meaning")


def any_of(words: Iterable[str]) -> str:
    """A pattern for the longest of the words that fits."""
    return "(?:" + "|".join(map(re.escape, sorted(words, key=len, reverse=True))) + ")"


def _table(rows: dict[str, _Meaning]) -> dict[str, _Meaning]:
    return {word: meaning for words, meaning in rows.items() for word in words.split()}


@frozen
class Part:
    """A part of a day, in hours from that day's midnight: 25 is one o'clock in the night that follows."""

    period: tuple[float, float]
    """What the word means alone."""
    hours: tuple[int, int]
    """The first and last clock hour that people put after it."""

    @property
    def is_night(self) -> bool:
        return self.hours[1] > 24


PARTS = _table(
    {
        "凌晨 零晨 后半夜 下半夜": Part((0, 6), (0, 7)),
        "清晨 黎明 天刚亮 天快亮 天蒙蒙亮 天没亮": Part((4.5, 7), (3, 9)),
        "早上 早晨 早起 一早 一大早 大早上 大清早 清早 早间 朝早 朝头早 早 晨 朝": Part((6, 10), (1, 11)),
        "早高峰": Part((7, 9.5), (6, 10)),
        "上午 上昼 头晌 前晌 头午": Part((8, 12), (1, 12)),
        "am a.m a.m.": Part((0, 12), (0, 11)),
        "中午 正午 晌午 午间 中饭 午饭": Part((11, 13.5), (10, 14)),
        "下午 午后 下昼 晏昼 下晌 后晌 过晌": Part((12, 18), (12, 23)),
        "pm p.m p.m.": Part((12, 24), (12, 23)),
        "傍晚 黄昏 挨晚 擦黑 傍黑 天刚黑 天快黑 晚高峰 晚饭": Part((17, 19.5), (16, 20)),
        "晚上 晚间 夜晚 晚黑 黑夜 下晚 晚": Part((18, 24), (17, 28)),
        "夜里 夜间 夜": Part((20, 28), (18, 29)),
        "半夜 深夜 午夜 大半夜 三更半夜": Part((23, 27), (21, 29)),
        "前半夜 上半夜": Part((20, 24), (19, 24)),
        "白天": Part((6, 18), (6, 17)),
    }
)

DAYS_FROM_TODAY = _table(
    {
        "大大前天": -4,
        "大前天 大前日 大前儿 大前儿个": -3,
        "前天 前日 前儿 前儿个": -2,
        "昨天 昨日 昨儿 昨儿个 昨个 昨个儿 夜儿个 夜个 夜来 琴日 寻日 㖊日": -1,
        "今天 今日 今儿 今儿个 今个 今个儿": 0,
        "明天 明日 明儿 明儿个 听日": 1,
        "后天 后日 后儿 后儿个": 2,
        "大后天 大后日": 3,
    }
)
SHORT_DAYS = _table({"大前": -3, "前": -2, "昨 琴 寻 㖊": -1, "今": 0, "明 听": 1})
"""Days that are one word with a part of the day: 昨晚, 今早."""

YEARS_FROM_NOW = _table({"前年": -2, "去年 旧年": -1, "今年 本年": 0, "明年": 1})
WEEKDAYS = _table({"一 1": 0, "二 2": 1, "三 3": 2, "四 4": 3, "五 5": 4, "六 6": 5, "日 天 七 7": 6})

UNKNOWN_DAYS = re.findall(
    r"\w+",
    """第二天 次日 隔天 头天 头一天 有一天
    前些天 前些日子 前阵子 前一阵 前段时间 前不久 月初 月底 年初 年底
    元旦 春节 过年 除夕 大年三十 元宵节 清明节 劳动节 端午 中秋 国庆节 国庆期间 圣诞节 双十一""",
)
"""Days that the grammar cannot place. They are read so that their clock time is not taken for today's."""

MINUTES_IN = _table({"秒 秒钟": 1 / 60, "分钟 分 min mins": 1, "字": 5, "刻钟": 15, "小时 钟头 钟 h": 60})
DAYS_IN = _table({"天 日": 1, "周 星期 礼拜": 7})
MONTHS_IN = _table({"月": 1, "年": 12})

MINUTES_SINCE = _table(
    {
        "刚刚 刚 啱啱 啱先 才刚 才 现在 这会儿 这会": 5,
        "刚才 方才 头先 正话 将才 刚那会 不久前 不久之前 一会儿前 一会前 一会儿之前": 10,
        "没多久 没多大会 没多大一会 没一会 没多长时间 冇几耐": 10,
    }
)
"""Words for "just now", and how far back each reaches."""
EVERYDAY_WORDS = frozenset({"刚", "才", "才刚", "现在", "这会儿", "这会", "正话"})
"""Those of them that mostly mean something else."""
SHORT_WHILES = frozenset({"没多久", "没多大会", "没多大一会", "没一会", "没多长时间", "冇几耐"})
"""Those that are lengths, and may count from any event: 出门没多久."""
