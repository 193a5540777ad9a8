"""What the service needs of a language model."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, Protocol

from app.frozen import frozen
from projections.prompt import ChatMessage as ChatMessage

FailureCode = Literal[
    "timeout",
    "rate_limited",
    "unreachable",
    "rejected",
    "filtered",
    "quota_spent",
    "server_error",
    "malformed",
]
_ALWAYS_RETRIED = ("timeout", "rate_limited", "unreachable")


@frozen
class Completion:
    text: str
    """As the model wrote it, reasoning included, but safe to encode and store."""
    truncated: bool = False
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class ModelError(Exception):
    """A call that gave no completion. `retry` asks for another try where its code alone would not."""

    def __init__(
        self, code: FailureCode, detail: str, *, retry: bool = False, retry_after: float | None = None
    ) -> None:
        # The detail may echo the caller's words, so it is kept out of the message that logs would print.
        super().__init__(code)
        self.code: FailureCode = code
        self.detail = detail
        self.retry = retry or code in _ALWAYS_RETRIED
        self.retry_after = retry_after


class ChatModel(Protocol):
    @property
    def name(self) -> str:
        """The provider and model, as the log records them: `openai:qwen-plus`."""

    async def complete(
        self, messages: Sequence[ChatMessage], *, schema: Mapping[str, Any] | None = None
    ) -> Completion:
        """Make one call, with no retry and no deadline. A JSON schema asks for structured output."""

    async def close(self) -> None: ...
