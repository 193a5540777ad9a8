"""Lets the pages of named origins call the routes that a device token opens, and no others."""

import re
from collections.abc import Sequence

from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp, Receive, Scope, Send

_DEVICE_ROUTES = re.compile(r"/chat(/stream)?|/sessions/[^/]+(/messages(/stream)?)?")


class DeviceCors:
    def __init__(self, app: ASGIApp, origins: Sequence[str]) -> None:
        self._app = app
        self._shared = CORSMiddleware(
            app,
            allow_origins=origins,
            allow_methods=("GET", "POST"),
            allow_headers=(
                "Authorization",
                "Idempotency-Key",
                "Last-Event-ID",
                "X-Request-Id",
                "traceparent",
            ),
            expose_headers=("Retry-After", "X-Request-Id"),
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_shared = scope["type"] == "http" and _DEVICE_ROUTES.fullmatch(scope["path"])
        await (self._shared if is_shared else self._app)(scope, receive, send)
