"""What a phrase says about when something happened."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from app.intake.text import Span

Precision = Literal["minute", "hour", "day"]


@dataclass(frozen=True, slots=True)
class Interval:
    earliest: datetime
    latest: datetime
    precision: Precision

    @property
    def middle(self) -> datetime:
        return (self.earliest + (self.latest - self.earliest) / 2).replace(microsecond=0)

    @property
    def is_wide(self) -> bool:
        return self.latest - self.earliest > timedelta(hours=1)

    def overlaps(self, other: "Interval") -> bool:
        return self.earliest <= other.latest and other.earliest <= self.latest


@dataclass(frozen=True, slots=True)
class TimeEvidence:
    status: Literal["past", "future", "unclear"]
    span: Span
    interval: Interval | None = None
    """None exactly when the status is unclear."""
    sure: bool = True
    """False when the phrase may be about something other than the accident, or has a second reading."""
    relative: bool = True
    """Whether the interval depends on when the phrase was heard."""
