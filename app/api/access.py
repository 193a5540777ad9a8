"""Who is calling, and what they may do."""

import hmac
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Request
from fastapi.openapi.models import HTTPBearer
from fastapi.security.base import SecurityBase

from app.errors import Code, Problem
from app.services.limits import count_request
from app.services.service import Service
from app.settings import ApiKey, Role


@dataclass(frozen=True, slots=True)
class Caller:
    name: str
    """Recorded as the actor of the caller's events."""
    role: Role


LOCAL = Caller("local", "admin")
"""Every caller, when there are no API keys and the server takes loopback requests only."""


def key_with(secret: str, keys: Sequence[ApiKey]) -> ApiKey | None:
    offered = secret.strip().encode(errors="replace")
    matches = [key for key in keys if hmac.compare_digest(offered, key.secret.get_secret_value().encode())]
    return matches[0] if matches else None


async def admit(service: Service, caller: Caller, roles: Collection[Role]) -> Caller:
    """An admin may do everything. The request counts against the key's limit."""
    if caller.role not in (allowed := {*roles, "admin"}):
        raise Problem(
            Code.FORBIDDEN, f"This needs the role {' or '.join(sorted(allowed))}, not {caller.role}."
        )
    await count_request(service.settings, service.log, caller.name)
    return caller


class Allow(SecurityBase):
    """A route's dependency: the caller, if their role is one of these."""

    def __init__(self, *roles: Role) -> None:
        self.roles = roles
        self.model = HTTPBearer(description="A secret from AGENT_API_KEYS.")
        self.scheme_name = "apiKey"

    async def __call__(self, request: Request) -> Caller:
        keys = request.app.state.settings.api_keys
        if not keys:
            return LOCAL
        scheme, _, secret = request.headers.get("authorization", "").partition(" ")
        key = key_with(secret, keys) if scheme.lower() == "bearer" else None
        if key is None:
            raise Problem(Code.UNAUTHENTICATED, "Send a known API key as `Authorization: Bearer SECRET`.")
        return await admit(request.app.state.service, Caller(key.name, key.role), self.roles)


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


TheService = Annotated[Service, Depends(_service)]
ClaimsApp = Annotated[Caller, Depends(Allow("app"))]
Advisor = Annotated[Caller, Depends(Allow("advisor"))]
Auditor = Annotated[Caller, Depends(Allow("auditor"))]
OtherSystem = Annotated[Caller, Depends(Allow("system"))]
Admin = Annotated[Caller, Depends(Allow())]
