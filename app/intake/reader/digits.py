"""What plates and tails have in common: spoken digits, and corrections that name no owner."""

from collections.abc import Callable
from difflib import SequenceMatcher

from app.intake.reader.message import Message

_SPOKEN = str.maketrans("零〇洞幺一二两三四五六七拐八九勾叉", "0001122345677899x", " ,、-·•.:")


def written(spoken: str) -> str:
    """幺洞 两拐 as 1027."""
    return spoken.translate(_SPOKEN)


def parsed(parse: Callable[[str], object], raw: str) -> str | None:
    try:
        return str(parse(raw))
    except ValueError:
        return None


def corrected_key(message: Message, kinds: tuple[str, ...], value: str) -> tuple[str, bool] | None:
    """Which of the values read back a new one with no owner replaces, and whether that is certain."""
    old = {key: str(old).lower() for key, old in message.asked.read_back.items() if key[:-1] in kinds}
    if not old or message.says("{other_side}|我的"):
        return None
    quoted = [key for key in old if old[key] in written(message.text)] if len(old) > 1 else list(old)
    if len(quoted) == 1:
        return quoted[0], True
    return max(old, key=lambda key: SequenceMatcher(None, old[key], value.lower()).ratio()), False
