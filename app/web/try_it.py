"""A conversation in the browser, through the use case that serves the claims app."""

import secrets
from typing import Annotated

from fastapi import Query, Response

from app.api.requests import ChatRequest
from app.api.wire import IdempotencyKey, SessionId
from app.errors import Code, Problem
from app.intake.utterance import LONGEST_TEXT
from app.services.chat import chat
from app.web.rendering import link
from app.web.routing import page_router, see_other
from app.web.visit import ClaimsApp, TheVisit, Visit
from projections.conversation import Conversation
from projections.streams import run_id

router = page_router()

_PREFIX = "try-"


@router.get("/ui/try")
async def page(
    _: ClaimsApp, visit: TheVisit, session: Annotated[SessionId | None, Query()] = None
) -> Response:
    if session is None:
        return see_other(link("try", session=_PREFIX + secrets.token_hex(6)))
    _require_trial(session)
    return await _conversation(visit, "parts/trial.html" if visit.is_from_script else "try.html", session)


@router.post("/ui/try")
async def say(
    body: ChatRequest, caller: ClaimsApp, visit: TheVisit, idempotency_key: IdempotencyKey = None
) -> Response:
    _require_trial(body.session_id)
    await chat(visit.service, body.write(caller, idempotency_key), body.utterance())
    return await _conversation(visit, "parts/trial.html", body.session_id)


def _require_trial(session_id: str) -> None:
    """A mistyped address must not show a real caller's words, or add to their claim."""
    if not session_id.startswith(_PREFIX):
        raise Problem(Code.INVALID_REQUEST, f"session: the id of a trial starts with {_PREFIX}.")


async def _conversation(visit: Visit, template: str, session_id: str) -> Response:
    snapshot = await visit.service.session(session_id)
    conversation = snapshot.state.live or Conversation(0)
    reply = conversation.last_reply
    return visit.render(
        template,
        session_id=session_id,
        conversation=conversation,
        flow=visit.service.flows.of(snapshot.state.live),
        reply_to=run_id(snapshot.stream, reply.run) if reply and reply.run else "",
        longest=LONGEST_TEXT,
    )
