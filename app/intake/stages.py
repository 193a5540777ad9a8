"""The stage table: what each stage needs, its prompt, and its legal moves with their gates and reasons."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from app.intake.fields import VEHICLE_COUNT
from projections.conversation import Conversation

GREETING = "1001"
FINISHED = "0000"
TO_A_PERSON = "0001"
NOT_UNDERSTOOD = "0002"
INJURED = "0003"
OUT_OF_SCOPE = "0004"
SILENT = "0005"

Signal = Literal["photo", "agreement"]
"""What a stage can wait for, beyond its facts."""


@dataclass(frozen=True, slots=True)
class Situation:
    conversation: Conversation
    signal: Signal | None = None

    @property
    def vehicles(self) -> int:
        """0 until it is confirmed."""
        return int(self.conversation.confirmed(VEHICLE_COUNT) or 0)


class Move(NamedTuple):
    to: str
    reason: str
    gate: Callable[[Situation], bool] = lambda _: True


@dataclass(frozen=True, slots=True)
class Stage:
    code: str
    name: str
    prompt: str | None = None
    needs: tuple[str, ...] = ()
    """Its own facts and those of the stages before it, in the order in which they are asked."""
    waits_for: Signal | None = None
    moves: tuple[Move, ...] = ()
    """Open once its needs are met and what it waits for has come. The first open gate is taken."""
    detour: Move | None = None
    """Open at any time."""

    @property
    def is_final(self) -> bool:
        return self.code.startswith("000")


_ACCIDENT = ("ywrysw", "sgyy", "sgfssj", "sgdd", "jdcsl", "ywfjdc", "sfsgxc")
_ONE_PLATE = (*_ACCIDENT, "hphm1")
_ONE_CAR = (*_ONE_PLATE, "csbw1")
_ONE_PARTY = (*_ONE_CAR, "xm1", "sfzmwh1", "sjwh1")
_TWO_PLATES = (*_ONE_PLATE, "hphm2")
_TWO_CARS = (*_TWO_PLATES, "csbw1", "csbw2")
_TWO_PARTIES = (*_TWO_CARS, "xm1", "sfzmwh1", "sjwh1", "xm2", "sfzmwh2", "sjwh2")

_ONE_VEHICLE = Move("2001", "one_vehicle", lambda now: now.vehicles == 1)
_MORE_VEHICLES = Move("2011", "two_or_more_vehicles", lambda now: now.vehicles > 1)
_ON_THE_WEB = Move(FINISHED, "web_form_takes_identities", lambda now: now.conversation.channel == "browser")


def _photo(code: str, name: str, then: str) -> Stage:
    return Stage(code, name, "photos", _ACCIDENT, "photo", (Move(then, "photo_taken"),))


def _facts(code: str, name: str, needs: tuple[str, ...], then: str, *sooner: Move) -> Stage:
    return Stage(code, name, "collection", needs, moves=(*sooner, Move(then, "facts_confirmed")))


def _parties(code: str, name: str, needs: tuple[str, ...]) -> Stage:
    return Stage(code, name, "confirmation", needs, "agreement", (Move(FINISHED, "report_confirmed"),))


def _branch(*stages: Stage, other: Move) -> tuple[Stage, ...]:
    return tuple(replace(stage, detour=other._replace(reason="vehicle_count_corrected")) for stage in stages)


STAGES = {
    stage.code: stage
    for stage in (
        Stage(GREETING, "greeting", needs=_ACCIDENT, detour=Move("1002", "greeted")),
        Stage("1002", "collecting", "collection", _ACCIDENT, moves=(_ONE_VEHICLE, _MORE_VEHICLES)),
        *_branch(
            _photo("2001", "photo_car_and_plate", then="2002"),
            _photo("2002", "photo_damage", then="2003"),
            _photo("2003", "photo_thing_hit", then="2004"),
            _facts("2004", "plate", _ONE_PLATE, "2005"),
            _facts("2005", "damaged_part", _ONE_CAR, "3001", _ON_THE_WEB),
            _parties("3001", "one_party", _ONE_PARTY),
            other=_MORE_VEHICLES,
        ),
        *_branch(
            _photo("2011", "photo_scene", then="2012"),
            _photo("2012", "photo_first_car", then="2013"),
            _photo("2013", "photo_second_car", then="2014"),
            _facts("2014", "both_plates", _TWO_PLATES, "2015"),
            _facts("2015", "both_damaged_parts", _TWO_CARS, "3002", _ON_THE_WEB),
            _parties("3002", "both_parties", _TWO_PARTIES),
            other=_ONE_VEHICLE,
        ),
        Stage(FINISHED, "finished"),
        Stage(TO_A_PERSON, "handoff_person"),
        Stage(NOT_UNDERSTOOD, "handoff_not_understood"),
        Stage(INJURED, "handoff_injury"),
        Stage(OUT_OF_SCOPE, "handoff_out_of_scope"),
        Stage(SILENT, "handoff_silent"),
    )
}


def outstanding(stage: Stage, conversation: Conversation) -> list[str]:
    return [key for key in stage.needs if conversation.status(key) not in ("confirmed", "unavailable")]


def advance(stage: Stage, situation: Situation) -> list[Move]:
    """Every move that is open from here, in order: a stage whose facts are known is passed through."""
    moves: list[Move] = []
    while move := _open_move(stage, situation):
        moves.append(move)
        stage = STAGES[move.to]
        # A photo or a yes answers the stage that asked for it, and no later one.
        situation = replace(situation, signal=None)
    return moves


def _open_move(stage: Stage, situation: Situation) -> Move | None:
    if stage.detour and stage.detour.gate(situation):
        return stage.detour
    if outstanding(stage, situation.conversation) or stage.waits_for not in (None, situation.signal):
        return None
    return next((move for move in stage.moves if move.gate(situation)), None)
