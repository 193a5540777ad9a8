"""Reads why a model server refused a call. The status misleads: a spent account may answer 400 or 429."""

import json

from app.llm.model import FailureCode

_BY_STATUS: dict[int, FailureCode] = {402: "quota_spent", 408: "timeout", 429: "rate_limited", 504: "timeout"}
_BY_NAME: dict[str, FailureCode] = {
    "insufficient_quota": "quota_spent",  # OpenAI
    "content_filter": "filtered",  # Azure OpenAI
    # DashScope
    "Arrearage": "quota_spent",
    "AllocationQuota.FreeTierOnly": "quota_spent",
    "data_inspection_failed": "filtered",
    "DataInspectionFailed": "filtered",
    "CustomRoleBlocked": "filtered",
    "FaqRuleBlocked": "filtered",
}
_DEEPSEEK_FILTER = "Content Exists Risk"
# DashScope says `insufficient_quota` for its limit of tokens a minute too, which passes by itself.
_DASHSCOPE_THROTTLE = ("Allocated quota exceeded", "#token-limit")


def failure_of(status: int, body: str) -> FailureCode:
    """Also for an error that comes with status 200."""
    error = _error_in(body)
    message = str(error.get("message"))
    if status == 429 and any(words in message for words in _DASHSCOPE_THROTTLE):
        return "rate_limited"
    if message.startswith(_DEEPSEEK_FILTER):
        return "filtered"
    named = _BY_NAME.get(str(error.get("code"))) or _BY_NAME.get(str(error.get("type")))
    return named or _BY_STATUS.get(status, "rejected" if 300 <= status < 500 else "server_error")


def _error_in(body: str) -> dict[str, object]:
    """Only its own fields are read, since the rest of a body may echo what the caller said."""
    try:
        answer = json.loads(body, strict=False)
    except (ValueError, RecursionError):
        return {}
    error = answer.get("error", answer) if isinstance(answer, dict) else None
    return error if isinstance(error, dict) else {}
