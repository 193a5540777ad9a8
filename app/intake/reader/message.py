"""One message while it is being read: its plain text, its clauses, and what is still unread."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from itertools import pairwise

from app.intake.reader.reading import Asked, Finding
from app.intake.reader.vocabulary import words
from app.intake.run_ons import with_stops
from app.intake.text import Plain, Span

# Nothing further than this from a word changes its meaning, which keeps reading linear in the text's length.
_REACH = 24
_PUNCTUATION = re.compile(r"[,。;!?~…]|(?<![0-9a-z])\.|\.(?![0-9a-z])")
_STRETCH = re.compile(r"[^,]+")


def overwritten(text: str, spans: Iterable[Span], mark: str) -> str:
    for start, end in spans:
        text = text[:start] + mark * (end - start) + text[end:]
    return text


def blanked(template: str, text: str) -> str:
    """The text with underscores over some words, so that nothing else is read into them."""
    return words(template).sub(lambda said: "_" * len(said[0]), text)


class Message:
    """Positions are in `text`, where every mark that ends a clause is a comma."""

    def __init__(self, original: str, asked: Asked) -> None:
        self.original = original
        self.asked = asked
        self._plain = with_stops(original)
        self.text = _PUNCTUATION.sub(",", self._plain.text)
        self._said: dict[str, bool] = {}
        self.unread = self.text
        """`text`, with commas in the place of all that has been understood."""
        self.key = asked.key or (next(iter(asked.read_back)) if len(asked.read_back) == 1 else None)
        """The field that a value with no label belongs to."""

    def asks_for(self, *kinds: str) -> bool:
        """Whether the question was for either party's field of one of these kinds, such as `hphm`."""
        return self.key is not None and self.key[:-1] in kinds

    def find(self, template: str) -> Iterator[re.Match[str]]:
        return words(template).finditer(self.text)

    def says(self, template: str) -> bool:
        if template not in self._said:
            self._said[template] = words(template).search(self.text) is not None
        return self._said[template]

    def take(self, start: int, end: int) -> None:
        self.unread = overwritten(self.unread, [(start, end)], ",")

    def stretches(self) -> list[Span]:
        """The runs of unread text, none of which crosses a clause."""
        return [stretch.span() for stretch in _STRETCH.finditer(self.unread)]

    def before(self, position: int) -> str:
        """The part of the clause that leads up to a position."""
        return self.text[max(0, position - _REACH) : position].rpartition(",")[2]

    def after(self, position: int) -> str:
        return self.text[position : position + _REACH].partition(",")[0]

    def clause(self, position: int) -> Span:
        return position - len(self.before(position)), position + len(self.after(position))

    def earlier(self, position: int) -> str:
        """What leads up to a position, the last few clauses included."""
        return self.text[max(0, position - 3 * _REACH) : position]

    def in_question(self, position: int) -> bool:
        rest = self.after(position)
        clause = self.before(position) + rest
        return self.is_queried(position + len(rest)) or words("{question}").search(clause) is not None

    def is_queried(self, position: int) -> bool:
        return self._plain.text.startswith("?", position)

    def is_retracted(self, position: int) -> bool:
        """Whether this is the X of 不是X."""
        return words("{retraction}$").search(self.before(position)) is not None

    def finding(self, value: bool | int | str | None, sure: bool, start: int, end: int) -> Finding:
        return Finding(value, sure and value is not None, self._plain.span(start, end))

    def typed(self, start: int, end: int) -> str:
        return self.original[slice(*self._plain.span(start, end))]

    def locate(self, span: Span) -> Span:
        """Where a span of the original stands in `text`."""
        return bisect_left(self._plain.origins, span[0]), bisect_left(self._plain.origins, span[1])

    def without(self, spans: Iterable[Span]) -> Plain:
        """The plain text, with its own punctuation, and with commas over some spans of the original."""
        return Plain(overwritten(self._plain.text, map(self.locate, spans), ","), self._plain.origins)

    def settle(self, findings: list[Finding]) -> Finding | None:
        """The last of several findings for one field. A change of value is sure only as a correction."""
        if not findings:
            return None
        ordered = sorted(findings, key=lambda finding: finding.span)
        last = ordered[-1]
        for other, later in reversed(list(pairwise(ordered))):
            if words("{correction}").search(self.text, *self.locate((other.span[1], later.span[1]))):
                break
            if other.value == last.value:
                last = other if other.sure and not last.sure else last
            elif other.sure:
                return Finding(other.value if last.value is None else last.value, False, last.span)
        return last

    def settle_by_key(self, found: Iterable[tuple[str, Finding]]) -> dict[str, Finding]:
        by_key: dict[str, list[Finding]] = {}
        for key, finding in found:
            by_key.setdefault(key, []).append(finding)
        return {key: settled for key, findings in by_key.items() if (settled := self.settle(findings))}
