"""The ids that tie a request to its answer, its log lines and its trace."""

import re
import secrets
from collections.abc import Mapping
from contextvars import ContextVar

import structlog

from app.frozen import frozen

_REQUEST_ID = re.compile(r"[A-Za-z0-9._:;=+/@|{}-]{1,200}")
# W3C Trace Context. A later version may add parts, and ids of all zeros are invalid.
_TRACEPARENT = re.compile(
    r"(?!ff)(?!00.{53}.)[0-9a-f]{2}-(?!0{32})[0-9a-f]{32}-(?!0{16})[0-9a-f]{16}-[0-9a-f]{2}(-[!-~]{0,200})?"
)


@frozen
class RequestIds:
    request_id: str
    traceparent: str | None

    @property
    def trace_id(self) -> str | None:
        return self.traceparent and self.traceparent.split("-")[1]

    def headers(self) -> list[tuple[bytes, bytes]]:
        named = ((b"x-request-id", self.request_id), (b"traceparent", self.traceparent))
        return [(name, value.encode()) for name, value in named if value]


CURRENT: ContextVar[RequestIds | None] = ContextVar("request_ids", default=None)


def identify(headers: Mapping[str, str], own_traceparent: str | None) -> RequestIds:
    """A malformed id is replaced or dropped: it is no reason to refuse a caller's message."""
    request_id, traceparent = headers.get("x-request-id", ""), headers.get("traceparent", "")
    ids = RequestIds(
        request_id if _REQUEST_ID.fullmatch(request_id) else secrets.token_hex(16),
        own_traceparent or (traceparent if _TRACEPARENT.fullmatch(traceparent) else None),
    )
    CURRENT.set(ids)
    structlog.contextvars.clear_contextvars()
    structlog.contextvars.bind_contextvars(request_id=ids.request_id)
    if ids.trace_id:
        structlog.contextvars.bind_contextvars(trace_id=ids.trace_id)
    return ids
