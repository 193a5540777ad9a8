"""RFC 8785 for the service's own writes and reads. Verifiers use `rfc8785` itself, as a second opinion."""

from collections.abc import Callable
from typing import Any

import orjson
import rfc8785

Dumps = Callable[[Any], bytes]

_SCALARS = frozenset({str, int, bool, type(None)})
_OPTIONS = orjson.OPT_SORT_KEYS | orjson.OPT_STRICT_INTEGER


def canonical(value: Any, otherwise: Dumps = rfc8785.dumps) -> bytes:
    """The bytes and the errors of `rfc8785.dumps`, in a fraction of its time."""
    try:
        return orjson.dumps(value, option=_OPTIONS) if _is_plain(value) else otherwise(value)
    except orjson.JSONEncodeError:
        return otherwise(value)


def _is_plain(value: Any) -> bool:
    """orjson writes floats in another way, and sorts keys by code point where the RFC sorts by UTF-16."""
    kind = type(value)
    if kind is dict:
        try:
            if not "".join(value).isascii():
                return False
        except TypeError:
            return False
        value = value.values()
    elif kind is not list and kind is not tuple:
        return kind in _SCALARS
    for member in value:  # noqa: SIM110 (a generator would double the cost)
        if type(member) not in _SCALARS and not _is_plain(member):
            return False
    return True
