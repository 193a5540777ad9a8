"""Reads JSON Lines as editors, shells and spreadsheets save them."""

import codecs
import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, slots=True)
class Record:
    line: int
    fields: dict[str, Any]
    error: str | None = None
    """Why the line has no fields."""


def decode(content: bytes) -> str:
    """UTF-8 or UTF-16 with or without a byte order mark, or GBK. Raises UnicodeDecodeError."""
    if content.startswith(codecs.BOM_UTF8):
        return content.decode("utf-8-sig")
    try:
        return content.decode(json.detect_encoding(content))
    except UnicodeDecodeError:
        return content.decode("gb18030").removeprefix("\ufeff")


def json_lines(text: str) -> Iterator[Record]:
    # Not splitlines(), which also splits at separators that a JSON string may hold.
    lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    for number, line in enumerate(lines, 1):
        if line := line.strip().strip("\ufeff\x1a"):
            yield _record(number, line)


def _record(number: int, line: str) -> Record:
    try:
        value = json.loads(line, strict=False)
    except json.JSONDecodeError as error:
        return Record(number, {}, f"not JSON ({error.msg}, at column {error.colno})")
    except (ValueError, RecursionError):
        return Record(number, {}, "the JSON is nested too deeply, or holds a huge number")
    return Record(number, value) if isinstance(value, dict) else Record(number, {}, "expected a JSON object")
