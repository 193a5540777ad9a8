"""A model that says what one recorded turn's model said."""

from collections.abc import Mapping, Sequence
from typing import Any

from app.errors import Code, Problem
from app.llm.fake import FIRST_ALLOWED_STAGE
from app.llm.model import ChatMessage, Completion
from projections.events.attempt import Exchange, Written
from projections.events.session import TurnClosed, TurnCompleted


class NeverRecorded(Exception):
    """Today's rules make a call that the recorded turn did not. The message names its purpose."""


class RecordedModel:
    name = "recorded"

    def __init__(self, turn: TurnClosed) -> None:
        calls = list(zip(turn.attempts, turn.sealed.exchanges if turn.sealed else (), strict=True))
        # A call that failed and was tried again decided nothing.
        self._calls = [call for call in calls[:-1] if call[0].status != "failed"] + calls[-1:]
        self._failure = turn.failure

    async def complete(
        self, messages: Sequence[ChatMessage], *, schema: Mapping[str, Any] | None = None
    ) -> Completion:
        purpose = "reply" if schema is None else "extraction"
        call = next((call for call in self._calls if call[0].purpose == purpose), None)
        if call is None and self._failure == Code.MODEL_CALL_LIMIT.text:
            raise Problem(Code.MODEL_CALL_LIMIT, "As recorded.")
        # A reply that was written for another stage is no answer to this call.
        if call is None or _offered(messages[0]["content"]) != _offered(_literals(call[1])):
            raise NeverRecorded(purpose)
        self._calls.remove(call)
        attempt, exchange = call
        if attempt.status == "failed":
            # A ModelError would be retried, with real pauses.
            raise Problem(Code[(self._failure or "model_failed").upper()], "As recorded.")
        return Completion(exchange.output or "", truncated="truncated" in attempt.violations)

    async def close(self) -> None:
        """There is nothing to release."""


def model_of(turn: TurnClosed) -> RecordedModel | None:
    return None if isinstance(turn, TurnCompleted) and turn.provider == "rules" else RecordedModel(turn)


def _literals(exchange: Exchange) -> str:
    system = exchange.request[0]
    parts = system.parts if isinstance(system, Written) else ()
    return "\n".join(part for part in parts if isinstance(part, str))


def _offered(prompt: str) -> list[str]:
    return FIRST_ALLOWED_STAGE.findall(prompt)
