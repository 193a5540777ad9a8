"""What code's own reader is told about the conversation, and what it makes of one message."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Literal

from app.intake.text import Span
from app.intake.time.evidence import Interval, TimeEvidence

Answer = Literal["yes", "no"]


class Risk(StrEnum):
    """A circumstance that can put an accident outside quick handling."""

    NON_MOTOR = "non_motor"
    MOTORCYCLE = "motorcycle"
    MANY_VEHICLES = "three_or_more_vehicles"
    LEFT_SCENE = "left_scene"
    DRINK_OR_DRUGS = "drink_or_drugs"
    UNLICENSED = "no_licence_or_plate"
    PARTY_LEFT = "party_left"
    IMMOBILE = "vehicle_cannot_move"
    FACILITY_HIT = "facility_hit"
    DANGEROUS_GOODS = "dangerous_goods"


class Intent(StrEnum):
    """What a caller wants, other than to give facts."""

    HUMAN = "human"
    REPEAT = "repeat"
    WAIT = "wait"
    DONT_KNOW = "dont_know"
    SIDE_QUESTION = "side_question"
    CORRECTION = "correction"


@dataclass(frozen=True, slots=True)
class Asked:
    """The question that a message answers. With nothing set, the message stands alone."""

    key: str | None = None
    """The business key of the field that was asked for."""
    read_back: Mapping[str, bool | int | str] = field(default_factory=dict)
    """The values that were read back, for a yes or a no."""
    risk: Risk | None = None
    """The risk that was asked about, worded so that yes means it applies."""
    within: Interval | None = None
    """A wide time that the caller was asked to narrow."""


@dataclass(frozen=True, slots=True)
class Finding:
    value: bool | int | str | None
    """None only when unsure: the subject came up, and no value can be told."""
    sure: bool
    span: Span


@dataclass(frozen=True, slots=True)
class Reading:
    facts: Mapping[str, Finding] = field(default_factory=dict)
    """By business key. A field that the message does not speak of is absent; the time is in `time`."""
    time: TimeEvidence | None = None
    risks: Mapping[Risk, Finding] = field(default_factory=dict)
    """Risks that no fact carries. The value says whether the risk applies."""
    answer: Answer | None = None
    """Plain agreement with a read-back, or plain denial of it. Never from a hedge or a question."""
    intents: frozenset[Intent] = frozenset()
    unavailable: frozenset[str] = frozenset()
    """Keys of the parties' fields that the caller says they do not know."""
    disputed: frozenset[str] = frozenset()
    """Keys that the caller calls wrong without giving the right value."""
    bare: bool = False
    """The message is a short answer or a courtesy, wholly understood: a model has nothing to add."""
    named: frozenset[str] = frozenset()
    """Keys of the fields that the caller speaks of by name, as in 地点是…"""
