"""Lays a session out so that a page holds every position at once, and each event and value only once.

Whatever is true for a while carries the range of seqs in which it is, and the slider only shows and hides.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import NamedTuple

from app.services.audit.dossier import Dossier
from app.services.audit.replay import moment_of
from app.services.audit.views import AuditedField
from projections.conversation import Ending
from projections.events.custody import HoldLifted, HoldPlaced
from projections.provenance import Origin, origins_of
from projections.transcript import Step


class Standing(NamedTuple):
    conversation: int
    stage: str
    reason: str | None
    ended: Ending | None
    is_held: bool
    is_imported: bool


class Period(NamedTuple):
    """From `start` up to, and without, `end`."""

    start: int
    end: int
    standing: Standing


@dataclass(frozen=True, slots=True)
class Value:
    """What a field held from its origin's seq up to `end`."""

    origin: Origin
    end: int
    conversation: int
    field: AuditedField
    replaced: AuditedField | None

    @property
    def id(self) -> str:
        return f"{self.origin.fill.key}-{self.origin.seq}"


class Piece(NamedTuple):
    """A stretch of a message, and the ids of the values that quote it."""

    text: str
    quoted_by: list[str]


class Timeline:
    def __init__(self, dossier: Dossier) -> None:
        steps = dossier.conversation(None)
        self.moments = {step.seq: moment_of(dossier, step) for step in steps}
        self.end = dossier.last.seq + 1
        self.periods = _periods(steps, self.end)
        self.values: dict[str, list[Value]] = defaultdict(list)
        self.sourced: dict[int, list[Value]] = defaultdict(list)
        """By the seq of the message that gave them."""
        conversations = [list(own) for _, own in groupby(steps, lambda step: step.after.number)]
        ends = [own[0].seq for own in conversations[1:]] + [self.end]
        for own, end in zip(conversations, ends, strict=True):
            for value in _values(dossier, own, end):
                self.values[value.origin.fill.key].append(value)
                if said := value.origin.said:
                    self.sourced[said.message].append(value)

    def pieces(self, seq: int, text: str) -> list[Piece]:
        """Spans count code points, as Python does and JavaScript does not, so the text is cut here."""
        spans = {value.id: quote.span for value in self.sourced[seq] if (quote := value.origin.fill.evidence)}
        cuts = sorted({0, len(text), *(cut for span in spans.values() for cut in span)})
        return [
            Piece(text[start:end], [name for name, span in spans.items() if span[0] <= start < span[1]])
            for start, end in pairwise(cuts)
        ]


def _values(dossier: Dossier, steps: Sequence[Step], end: int) -> Iterator[Value]:
    for key in dict.fromkeys(fill.key for step in steps for fill in step.fills):
        origins, replaced = origins_of(key, steps), None
        for origin, until in zip(origins, [later.seq for later in origins[1:]] + [end], strict=True):
            field = dossier.field(origin.fill, origin.seq)
            yield Value(origin, until, steps[0].after.number, field, replaced)
            replaced = field


def _periods(steps: Sequence[Step], end: int) -> list[Period]:
    starts: list[tuple[int, Standing]] = []
    is_held = False
    for step in steps:
        if isinstance(event := step.entry.event, HoldPlaced | HoldLifted):
            is_held = isinstance(event, HoldPlaced)
        then = step.after
        standing = Standing(then.number, then.stage, then.reason, step.ended, is_held, then.imported)
        if not starts or starts[-1][1] != standing:
            starts.append((step.seq, standing))
    ends = [start for start, _ in starts[1:]] + [end]
    return [Period(start, until, standing) for (start, standing), until in zip(starts, ends, strict=True)]
