"""Checks the model server with one call of each kind. No caller's words are sent."""

import asyncio
import time

from app.doctor.finding import Finding, failed, ok, warning
from app.llm.model import ChatMessage, ChatModel, FailureCode, ModelError

_MESSAGES: list[ChatMessage] = [
    {"role": "user", "content": 'Answer with this JSON and no more: {"ok": true}'}
]
_SCHEMA = {
    "type": "object",
    "properties": {"ok": {"type": "boolean"}},
    "required": ["ok"],
    "additionalProperties": False,
}
_MENDS: dict[FailureCode, str] = {
    "unreachable": "Check AGENT_LLM_BASE_URL, and that the server runs.",
    "rejected": "Check AGENT_LLM_API_KEY, AGENT_LLM_MODEL, AGENT_LLM_EXTRA_BODY and the base URL's path.",
    "malformed": "Check that AGENT_LLM_BASE_URL names an OpenAI-compatible API. Most end in /v1.",
    "rate_limited": "Check the account's rate limits.",
    "quota_spent": "The account's quota or balance is spent. Pay in, or raise its limit.",
    "filtered": "The server's content filter refuses even a harmless text. Check its rules.",
    "server_error": "See the model server's own log.",
    "timeout": "See the model server's own log.",
}
_MEND_FORMAT = "Only calls with a response_format fail. Try AGENT_LLM_RESPONSE_FORMAT=json_object, or none."


async def model_server(model: ChatModel | None, turn_seconds: float) -> Finding:
    if model is None:
        return ok("The provider is rules, which calls no model.")
    if model.name == "fake":
        await model.close()
        return warning("The provider is fake, which is for tests. Set AGENT_LLM_PROVIDER to openai or rules.")
    started, answers = time.monotonic(), []
    try:
        async with asyncio.timeout(turn_seconds):
            for schema in (None, _SCHEMA):
                answers.append(await model.complete(_MESSAGES, schema=schema))
    except TimeoutError:
        return failed(
            f"Two calls took over {turn_seconds:g} s. Use a faster model, or raise AGENT_TURN_TIMEOUT."
        )
    except ModelError as error:
        mend = _MEND_FORMAT if answers and error.code == "rejected" else _MENDS[error.code]
        return failed(f"{error.code}: {error.detail}. {mend}")
    finally:
        await model.close()
    if any(answer.truncated for answer in answers):
        return warning("A short answer was cut off. Turn off reasoning, or raise AGENT_LLM_MAX_TOKENS.")
    return ok(f"{model.name} answered two calls in {time.monotonic() - started:.1f} s.")
