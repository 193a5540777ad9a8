"""Reads text and JSON as editors, shells and other programs save them."""

import codecs
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

_SEVERAL_LINES = re.compile(r"\s*(?:\[|\{[ \t]*\n)")
_BETWEEN_VALUES = re.compile(r"[\s,\[\]\ufeff\x1a]*")


@dataclass(frozen=True, slots=True)
class Record:
    line: int
    fields: dict[str, Any]
    error: str | None = None
    """Why the line has no fields."""
    text: str = ""
    """A line that is not JSON, as it was written."""


def decode(content: bytes) -> str:
    """UTF-8 or UTF-16 with or without a byte order mark, or GBK. Raises UnicodeDecodeError."""
    if content.startswith(codecs.BOM_UTF8):
        return content.decode("utf-8-sig")
    try:
        return content.decode(_unicode_encoding(content))
    except UnicodeDecodeError:
        return content.decode("gb18030").removeprefix("\ufeff")


def json_lines(text: str) -> Iterator[Record]:
    # Not splitlines(), which also splits at separators that a JSON string may hold.
    lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    for number, line in enumerate(lines, 1):
        if line := line.strip().strip("\ufeff\x1a"):
            yield _record(number, line)


def json_records(text: str) -> Iterator[Record]:
    """JSON Lines, one array of objects, or objects that each take several lines."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    return _in_a_row(text) if _SEVERAL_LINES.match(text) else json_lines(text)


def _in_a_row(text: str) -> Iterator[Record]:
    """Nothing after a broken value can be told apart, so that value is the last."""
    decoder, at, line, counted = json.JSONDecoder(strict=False), 0, 1, 0
    while (gap := _BETWEEN_VALUES.match(text, at)) and (at := gap.end()) < len(text):
        line, counted = line + text.count("\n", counted, at), at
        try:
            value, at = decoder.raw_decode(text, at)
        except (ValueError, RecursionError):
            yield Record(line, {}, "not JSON, so nothing from here on was read")
            return
        yield _object(line, value)


def _unicode_encoding(content: bytes) -> str:
    """JSON's rule needs an ASCII first character, and a CSV header may start with a Chinese one."""
    encoding, start = json.detect_encoding(content), content[:4096]
    even, odd = start[::2].count(0), start[1::2].count(0)
    if encoding != "utf-8" or max(even, odd) <= len(start) // 20 + 1:
        return encoding
    return "utf-16-be" if even > odd else "utf-16-le"


def _record(number: int, line: str) -> Record:
    try:
        value = json.loads(line, strict=False)
    except json.JSONDecodeError as error:
        return Record(number, {}, f"not JSON ({error.msg}, at column {error.colno})", line)
    except (ValueError, RecursionError):
        return Record(number, {}, "the JSON is nested too deeply, or holds a huge number")
    return _object(number, value)


def _object(number: int, value: object) -> Record:
    return Record(number, value) if isinstance(value, dict) else Record(number, {}, "expected a JSON object")
