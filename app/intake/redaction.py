"""The one redactor for text that goes to a model.

It swaps character for character, so a span in its result is the same span in the caller's message.
"""

import re
import unicodedata

_SPOKEN_DIGITS = dict(
    zip("零〇洞一幺二两兩三四五六七拐八九勾xXｘＸ×叉", "00011222345677899XXXXXX", strict=True)
)
_DIGIT = rf"[\d{''.join(_SPOKEN_DIGITS)}]"
_RUN = re.compile(rf"{_DIGIT}(?:[\s\-‐‑–—－.·,，、\u200b-\u200f\u202a-\u202e]{{0,3}}{_DIGIT}){{10,}}")
# The last form catches a mistyped ID number, and a bank card's with it.
_NUMBERS = (
    re.compile(r"[1-9]\d{5}(?:19|20)\d\d[01]\d[0-3]\d{4}[\dX]"),
    re.compile(r"1[3-9]\d{9}(?!\d{1,7}X?$)"),
    re.compile(r"\d{14,}X?"),
    re.compile(r"1[3-9]\d{9}"),
)
_TAIL = 4
_INERT_BRACKETS = str.maketrans("<>", "＜＞")


def for_model(text: str) -> str:
    """Cut ID and mobile numbers to their tails, and disarm anything that looks like a tag."""
    return redact(text).translate(_INERT_BRACKETS)


def redact(text: str) -> str:
    return _RUN.sub(lambda run: _cut_to_tails(run[0]), text)


def _cut_to_tails(run: str) -> str:
    characters = list(run)
    places = [place for place, character in enumerate(run) if re.match(_DIGIT, character)]
    digits = "".join(_SPOKEN_DIGITS.get(run[place]) or str(unicodedata.digit(run[place])) for place in places)
    for number in _NUMBERS:
        for match in number.finditer(digits):
            for place in places[match.start() : match.end() - _TAIL]:
                characters[place] = "*"
        digits = number.sub(lambda match: " " * len(match[0]), digits)
    return "".join(characters)
