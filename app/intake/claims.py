"""A claim is one source's word on one field, with the caller's words that it rests on."""

from dataclasses import dataclass

from app.intake.fields import ACCIDENT_TIME, FIELDS
from app.intake.reader import Reading
from app.intake.text import Span, plain
from app.intake.time import Interval
from projections.conversation import Message
from projections.events.session import Doubt, Evidence, FieldValue, Fill, Source


@dataclass(frozen=True, slots=True)
class Claim:
    key: str
    value: FieldValue | None
    message: Message
    span: Span
    sure: bool
    """The reader is sure; or, from a model, the value is free text in the caller's own words."""
    interval: Interval | None = None

    @classmethod
    def of_time(cls, interval: Interval, message: Message, span: Span, sure: bool) -> "Claim":
        return cls(ACCIDENT_TIME, interval.middle.isoformat(), message, span, sure, interval)

    @property
    def words(self) -> str:
        return plain((self.message.text or "")[slice(*self.span)]).text

    def contradicts(self, other: "Claim") -> bool:
        """Only two readings of one message can: a later message simply says something new."""
        if self.message.seq != other.message.seq:
            return False
        if self.interval and other.interval:
            return not self.interval.overlaps(other.interval)
        if FIELDS[self.key].free_text:
            # Two cuts of the same words agree, and so does a paraphrase of them.
            return self.span[1] <= other.span[0] or other.span[1] <= self.span[0]
        return self.value != other.value

    def holds(self, other: "Claim") -> bool:
        """Whether the other's words are all among this one's."""
        (start, end), (other_start, other_end) = self.span, other.span
        return self.message.seq == other.message.seq and start <= other_start and other_end <= end

    def fill(self, source: Source, doubt: Doubt | None = None) -> Fill:
        interval = self.interval
        return Fill(
            key=self.key,
            status="candidate" if doubt else "confirmed",
            source=source,
            value=self.value,
            evidence=Evidence(seq=self.message.seq, span=self.span),
            doubt=doubt,
            earliest=interval.earliest if interval else None,
            latest=interval.latest if interval else None,
            precision=interval.precision if interval else None,
        )


def reader_claims(reading: Reading, message: Message) -> dict[str, Claim]:
    claims = {
        key: Claim(key, finding.value, message, finding.span, finding.sure)
        for key, finding in reading.facts.items()
    }
    time = reading.time
    if time and time.status == "past" and time.interval and (message.observed_at or not time.relative):
        claims[ACCIDENT_TIME] = Claim.of_time(time.interval, message, time.span, time.sure)
    return claims
