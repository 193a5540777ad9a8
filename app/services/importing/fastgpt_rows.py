"""The rows of FastGPT's CSV, whose last columns are its app's variables.

FastGPT quotes its own cells, and writes a variable's text as it is. A comma, a quote or a line break in one
therefore moves the cells after it, or runs into the next chat.
"""

import csv
import io
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice, pairwise

_DELIMITERS = ",;\t|"
_ROWS_ABOVE_HEADER = 30
_LONGEST_CELL = 2**31 - 1
_MESSAGES = re.compile(r'"?\[\s*[]\[{]')


@dataclass(frozen=True, slots=True)
class Row:
    line: int
    """The line of the file on which it starts."""
    last_line: int
    cells: list[str]
    doubt: str | None = None
    """What in its variables has made their columns unknown."""


def csv_rows(text: str, details_in: Callable[[list[str]], int | None]) -> list[Row]:
    """The header, and the rows below it that are not empty. `details_in` finds its column of messages."""
    csv.field_size_limit(_LONGEST_CELL)
    # Only a quote that is never closed makes a row reach the added line.
    lines = [*io.StringIO(text, newline=None), "\n"]
    for delimiter in _DELIMITERS:
        for header in islice(_rows(lines, delimiter, 0, len(lines)), _ROWS_ABOVE_HEADER):
            if (details := details_in(header.cells)) is not None:
                return [header, *_Table(lines, delimiter, header, details).rows()]
    return []


@dataclass(frozen=True, slots=True)
class _Table:
    lines: Sequence[str]
    delimiter: str
    header: Row
    details: int

    def rows(self) -> Iterator[Row]:
        for row, following in pairwise([*self._apart(), self.header]):
            # Files that were joined repeat their header.
            if row.cells != self.header.cells:
                yield replace(row, doubt=row.doubt or self._doubt(row, following))

    def _apart(self) -> Iterator[Row]:
        start = self.header.last_line
        while row := self._row(start, len(self.lines)):
            if swallowed := self._chat_inside(row) or (
                row.last_line == len(self.lines) and row.last_line - 1
            ):
                alone = self._row(start, swallowed) or Row(row.line, row.line, [])
                row = replace(alone, doubt="an unclosed quote")
            yield row
            start = swallowed or row.last_line

    def _chat_inside(self, row: Row) -> int | None:
        """The index of the first line, past the row's own messages, on which another chat starts."""
        own = row.cells[: self.details + 1] if self._is_chat(row) else []
        starts = range(row.line + sum(cell.count("\n") for cell in own), row.last_line)
        return next((at for at in starts if self._is_chat(self._row(at, len(self.lines)))), None)

    def _doubt(self, row: Row, following: Row) -> str | None:
        names, variables = self.header.cells, row.cells[self.details + 1 :]
        is_unnamed = any(
            cell and not name for name, cell in zip(names[self.details + 1 :], variables, strict=False)
        )
        if len(row.cells) > len(names) or is_unnamed:
            return "a comma"
        # The rest of a broken row may be only delimiters, though fewer than a spreadsheet's empty row has.
        gap = self.lines[row.last_line : following.line - 1 if following is not self.header else None]
        is_broken = any(0 < line.count(self.delimiter) < len(names) - 1 for line in gap)
        if is_broken or not (self._is_chat(following) or following.cells == names):
            return "a line break"
        if len(row.cells) < len(names) and any(self.delimiter in cell for cell in variables):
            return "a quote"
        return None

    def _is_chat(self, row: Row | None) -> bool:
        return row is not None and any(map(_MESSAGES.match, row.cells[self.details : self.details + 1]))

    def _row(self, start: int, end: int) -> Row | None:
        return next(_rows(self.lines, self.delimiter, start, end), None)


def _rows(lines: Sequence[str], delimiter: str, start: int, end: int) -> Iterator[Row]:
    reader = csv.reader(map(lines.__getitem__, range(start, end)), delimiter=delimiter, skipinitialspace=True)
    line = start + 1
    for cells in reader:
        if any(trimmed := [cell.strip().strip("\ufeff\x1a") for cell in cells]):
            yield Row(line, start + reader.line_num, trimmed)
        line = start + reader.line_num + 1
