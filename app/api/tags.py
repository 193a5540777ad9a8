"""The tags of a write. They are stored in the clear, where no erasure reaches."""

import re
import unicodedata
from typing import Annotated, Any

from pydantic import BeforeValidator

MOST_TAGS, _LONGEST_VALUE = 8, 64
_NAME = re.compile(r"[\w.-]{1,32}")
# A mobile, an ID number, a plate or an e-mail address. It catches a mistake, and cannot catch a name.
_PERSONAL = re.compile(
    r"(?<!\d)(?:(?:86)?1[3-9]\d{9}|\d{17}[\dXx])(?!\d)"
    r"|[京津沪渝冀豫云辽黑湘皖鲁新苏浙赣鄂桂甘晋蒙陕吉闽贵粤青藏川宁琼][A-Z]·?(?=[A-Z]*\d)[A-Z\d]{5,6}$"
    r"|\w@\w+\.\w"
)


def _clean(raw: Any) -> Any:
    if not isinstance(raw, dict):
        return raw
    if len(raw) > MOST_TAGS:
        raise ValueError(f"expected at most {MOST_TAGS} tags")
    return {_name(name): _value(value) for name, value in raw.items() if value not in (None, "")}


def _name(raw: str) -> str:
    name = _folded(raw)
    if not _NAME.fullmatch(name):
        raise ValueError("a tag's name is 1 to 32 letters, digits, or _ . -")
    return _impersonal(name)


def _value(raw: Any) -> str:
    value = _folded(raw) if isinstance(raw, str) else str(raw).lower() if isinstance(raw, int) else ""
    if not (0 < len(value) <= _LONGEST_VALUE and value.isprintable()):
        raise ValueError(f"a tag's value is one line of 1 to {_LONGEST_VALUE} characters")
    return _impersonal(value)


def _impersonal(text: str) -> str:
    if _PERSONAL.search(re.sub("[ -]", "", text)):
        raise ValueError("a tag looks personal, and could never be erased. Send it in `metadata`")
    return text


def _folded(text: str) -> str:
    """So that a segment is not split by full-width letters or stray spaces."""
    return unicodedata.normalize("NFKC", text).strip()


Tags = Annotated[dict[str, str], BeforeValidator(_clean)]
