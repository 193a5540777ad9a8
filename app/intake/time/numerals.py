"""Spoken numbers, exact (二十五) and rough (两三, 十几). Every pattern is bounded, so none can blow up."""

import re

import cn2an

ONE_TO_NINE = "[一二三四五六七八九]"
NEW_NUMBER = r"(?<![0-9])(?<![0-9]\.)"
TWO_DIGITS = "[0-9](?: ?[0-9])?"
NUMBER = (
    rf"(?:{NEW_NUMBER}(?:[0-9](?: [0-9]){{1,5}}|[0-9]{{1,4}}(?:\.[0-9]{{1,2}})?)几?"
    "|[零〇幺一二两俩仨三四五六七八九十廿百几]{1,6})"
)
TO = "(?:到|至|[-~—–]{1,2})"

_SPELLINGS = str.maketrans(
    {"幺": "一", "两": "二", "俩": "二", "仨": "三", "〇": "零", "○": "零", "廿": "二十", " ": ""}
)
_WELL_FORMED = re.compile(
    rf"零?{ONE_TO_NINE}|零|{ONE_TO_NINE}?十{ONE_TO_NINE}?|{ONE_TO_NINE}点五"
    rf"|{ONE_TO_NINE}[百千](?:零?{ONE_TO_NINE}?十?{ONE_TO_NINE}?)|[一二][零九][零一二三四五六七八九]{{2}}"
)
_NEIGHBOURS = re.compile(rf"({ONE_TO_NINE}?十)?({ONE_TO_NINE})({ONE_TO_NINE})(十?)")
_SPACED_NEIGHBOURS = re.compile("|".join(f"{digit} {digit + 1}" for digit in range(2, 9)))
_ROUGH = {
    "几": (2, 8),
    "好几": (3, 8),
    "几十": (20, 60),
    "三二": (2, 3),
    "半": (0.5, 0.5),
    "大半": (0.6, 0.9),
    "个把": (1, 1.5),
}


class UnreadableError(ValueError):
    """The words have the shape of a time, but name none (25点, 2月30日) or cannot be pinned down."""


def number(text: str) -> float:
    spelled = text.translate(_SPELLINGS).replace("点5", ".5")
    if spelled.isascii():
        return float(spelled)
    # cn2an makes a number of nearly anything (两三 is 23), so it only sees what is known to be one.
    if not _WELL_FORMED.fullmatch(spelled):
        raise UnreadableError
    return float(cn2an.cn2an(spelled, "smart"))


def amount(text: str) -> tuple[float, float]:
    """The least and the most that the words can mean."""
    spelled = text.translate(_SPELLINGS)
    if spelled in _ROUGH:
        return _ROUGH[spelled]
    if _SPACED_NEIGHBOURS.fullmatch(text):  # 2 3 is either 23 or two-or-three
        raise UnreadableError
    if spelled.endswith(("几", "十零")):  # 十零分钟 is Cantonese for 十几分钟
        tens = number(spelled[:-1])
        return tens + 1, tens + 9
    if pair := _NEIGHBOURS.fullmatch(spelled):
        tens, scale = number(pair[1] or "0"), 10 if pair[4] else 1
        low, high = number(pair[2]), number(pair[3])
        if high - low not in (1, 2):
            raise UnreadableError
        return tens + low * scale, tens + high * scale
    return number(text), number(text)
