"""RFC 8785 for the service's own writes and reads. Verifiers use `rfc8785` itself, as a second opinion."""

from collections.abc import Callable
from typing import Any

import orjson
import rfc8785

Dumps = Callable[[Any], bytes]

_SCALARS = frozenset({str, int, bool, type(None)})
_OPTIONS = orjson.OPT_SORT_KEYS | orjson.OPT_STRICT_INTEGER


def canonical(value: Any) -> bytes:
    """The bytes and the errors of `rfc8785.dumps`, in a fraction of its time."""
    try:
        return orjson.dumps(value, option=_OPTIONS) if _is_plain(value) else rfc8785.dumps(value)
    except orjson.JSONEncodeError:
        return rfc8785.dumps(value)


def _is_plain(value: Any) -> bool:
    """orjson writes floats in another way, and sorts keys by code point where the RFC sorts by UTF-16."""
    kind = type(value)
    if kind is dict:
        return all(type(key) is str and key.isascii() for key in value) and _is_plain([*value.values()])
    if kind is list or kind is tuple:
        return all(type(member) in _SCALARS or _is_plain(member) for member in value)
    return kind in _SCALARS
