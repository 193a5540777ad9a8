"""When a conversation goes to a person."""

from collections.abc import Callable

from app.intake import fields
from app.intake.fills import is_injury
from app.intake.hearing import open_message
from app.intake.reader import Intent, Reading, Risk
from app.intake.stages import INJURED, NOT_UNDERSTOOD, OUT_OF_SCOPE, SILENT, STAGES, TO_A_PERSON, Move
from projections.conversation import Conversation

Rules = frozenset[Risk]
"""The risks that put an accident outside quick handling. They differ by city and by insurer."""

PATIENCE = 3
"""Silences, failed photos, failed turns or misunderstood answers in a row that end in a hand-off."""

INJURY = Move(INJURED, "injury")
ASKED_FOR = Move(TO_A_PERSON, "human_requested")
MISUNDERSTOOD = Move(NOT_UNDERSTOOD, "not_understood")
MODEL_KEPT_FAILING = Move(TO_A_PERSON, "model_kept_failing")

_FROM_FIELDS: dict[Risk, Callable[[Conversation], bool]] = {
    Risk.NON_MOTOR: lambda known: known.confirmed(fields.NON_MOTOR) is True,
    Risk.MOTORCYCLE: lambda known: known.confirmed(fields.MOTORCYCLE) is True,
    Risk.MANY_VEHICLES: lambda known: int(known.confirmed(fields.VEHICLE_COUNT) or 0) >= 3,
    Risk.LEFT_SCENE: lambda known: known.confirmed(fields.AT_SCENE) is False,
}


def handoff_for(conversation: Conversation, reading: Reading, rules: Rules) -> Move | None:
    """For a live conversation that already holds this turn's fills. The gravest reason comes first."""
    if is_injury(conversation.fields.get(fields.INJURY)):
        return INJURY
    event = open_message(conversation).client_event
    if event == "human_requested" or Intent.HUMAN in reading.intents:
        return ASKED_FOR
    for risk in Risk:
        if risk in rules and _applies(risk, conversation, reading):
            return Move(OUT_OF_SCOPE, risk.value)
    if conversation.in_a_row(event) >= PATIENCE:
        if event == "no_reply":
            return Move(SILENT, "silence")
        if event == "photo_failed" and STAGES[conversation.stage].waits_for == "photo":
            return Move(TO_A_PERSON, "photos_kept_failing")
    return None


def _applies(risk: Risk, conversation: Conversation, reading: Reading) -> bool:
    finding = reading.risks.get(risk)
    if finding and finding.sure and finding.value is True:
        return True
    return risk in _FROM_FIELDS and _FROM_FIELDS[risk](conversation)
