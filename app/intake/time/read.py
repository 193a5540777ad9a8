"""When the accident happened, according to one message."""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta

import cn2an

from app.intake.text import Span, plain
from app.intake.time.evidence import Interval, TimeEvidence

_N = r"[0-9]{1,2}|[一二两三四五六七八九]?十[一二三四五六七八九]?|[一二两三四五六七八九]"
_PHRASE = re.compile(
    rf"(?P<count>{_N}|半)个?(?P<unit>分钟|小时|钟头)[之以]?前|刚刚|刚才"
    r"|(?P<hour>[01]?[0-9]|2[0-3]):(?P<minute>[0-5][0-9])"
)


def read_time(
    text: str, observed_at: datetime, *, asked: bool = False, within: Interval | None = None
) -> TimeEvidence | None:
    said = plain(text)
    found = _PHRASE.search(said.text)
    if found is None:
        return None
    interval = _interval(found, observed_at)
    return TimeEvidence("past", said.span(*found.span()), interval)


def time_spans(text: str) -> list[Span]:
    said = plain(text)
    return [said.span(*found.span()) for found in _PHRASE.finditer(said.text)]


def unsupported_times(reply: str, observed_at: datetime, evidence: Sequence[Interval]) -> list[Span]:
    said = plain(reply)
    return [
        said.span(*found.span())
        for found in _PHRASE.finditer(said.text)
        if found.lastgroup and not any(_interval(found, observed_at).overlaps(known) for known in evidence)
    ]


def _interval(found: re.Match[str], now: datetime) -> Interval:
    if found["hour"]:
        moment = now.replace(hour=int(found["hour"]), minute=int(found["minute"]), second=0, microsecond=0)
        moment -= timedelta(days=moment > now)
    elif found["count"]:
        count = 0.5 if found["count"] == "半" else cn2an.cn2an(found["count"], "smart")
        moment = now - timedelta(minutes=count * (1 if found["unit"] == "分钟" else 60))
    else:
        return Interval(now - timedelta(minutes=10), now, "minute")
    return Interval(moment, moment, "minute")
