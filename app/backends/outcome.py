"""Turns a plan into the event that closes its turn."""

from dataclasses import dataclass
from typing import Any

from app.errors import Problem
from app.intake.decide import Plan
from app.intake.fields import FIELDS
from app.intake.hearing import open_message
from app.llm.calls import Calls
from projections.events.session import FieldValue, Fill, TurnCompleted, TurnFailed, TurnWords


@dataclass(frozen=True, slots=True)
class Outcome:
    event: TurnCompleted | TurnFailed
    """Closes the turn."""
    detail: str = ""
    """What to tell the client of a failed turn."""


def completed(plan: Plan, reply: str, provider: str, calls: Calls | None, problem: Problem | None) -> Outcome:
    event = TurnCompleted(
        stage=plan.stage.code,
        via=tuple(move.to for move in plan.moves[:-1]),
        reason=plan.moves[-1].reason if plan.moves else None,
        question=plan.question,
        provider=provider,
        **_closing(plan, reply, calls, problem),
    )
    return Outcome(event)


def failed(plan: Plan, calls: Calls | None, problem: Problem) -> Outcome:
    """The turn's valid facts are kept, and its stage stays."""
    return Outcome(TurnFailed(**_closing(plan, "", calls, problem)), problem.detail)


def split_values(fills: tuple[Fill, ...]) -> tuple[tuple[Fill, ...], dict[str, FieldValue]]:
    """The fills as they may stand in the clear, and the values that must be sealed."""
    private = {
        fill.key: fill.value
        for fill in fills
        if fill.value is not None and FIELDS[fill.key].level != "public"
    }
    return tuple(
        fill.model_copy(update={"value": None}) if fill.key in private else fill for fill in fills
    ), private


def _closing(plan: Plan, reply: str, calls: Calls | None, problem: Problem | None) -> dict[str, Any]:
    fills, values = split_values(plan.fills)
    return {
        "run": open_message(plan.after).run,
        "fills": fills,
        "attempts": calls.attempts if calls else (),
        "failure": problem.code.text if problem else None,
        "sealed": TurnWords(reply=reply, values=values, exchanges=tuple(calls.exchanges if calls else ())),
    }
