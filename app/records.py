"""Reads JSON Lines and CSV as editors, shells and spreadsheets save them."""

import codecs
import csv
import io
import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

_DELIMITERS = ",;\t|"
_ROWS_ABOVE_HEADER = 30
_LONGEST_CELL = 2**31 - 1


@dataclass(frozen=True, slots=True)
class Record:
    line: int
    fields: dict[str, Any]
    error: str | None = None
    """Why the line has no fields."""
    text: str = ""
    """A line that is not JSON, as it was written."""


@dataclass(frozen=True, slots=True)
class Row:
    line: int
    """The line of the file on which it starts."""
    last_line: int
    cells: list[str]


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


def csv_rows(text: str, is_header: Callable[[list[str]], bool]) -> Iterator[Row]:
    """The header and the rows below it that are not empty. Nothing, if no delimiter gives a header."""
    csv.field_size_limit(_LONGEST_CELL)
    for delimiter in _DELIMITERS:
        rows = _rows(text, delimiter)
        if header := next((row for row in islice(rows, _ROWS_ABOVE_HEADER) if is_header(row.cells)), None):
            yield header
            # Files that were joined repeat their header.
            yield from (row for row in rows if row.cells != header.cells)
            return


def _unicode_encoding(content: bytes) -> str:
    """JSON's rule needs an ASCII first character, and a CSV header may start with a Chinese one."""
    encoding, start = json.detect_encoding(content), content[:4096]
    even, odd = start[::2].count(0), start[1::2].count(0)
    if encoding != "utf-8" or max(even, odd) <= len(start) // 20 + 1:
        return encoding
    return "utf-16-be" if even > odd else "utf-16-le"


def _rows(text: str, delimiter: str) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
    line = 1
    for cells in reader:
        if any(trimmed := [cell.strip().strip("\ufeff\x1a") for cell in cells]):
            yield Row(line, reader.line_num, trimmed)
        line = reader.line_num + 1


def _record(number: int, line: str) -> Record:
    try:
        value = json.loads(line, strict=False)
    except json.JSONDecodeError as error:
        return Record(number, {}, f"not JSON ({error.msg}, at column {error.colno})", line)
    except (ValueError, RecursionError):
        return Record(number, {}, "the JSON is nested too deeply, or holds a huge number")
    return Record(number, value) if isinstance(value, dict) else Record(number, {}, "expected a JSON object")
