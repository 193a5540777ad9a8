"""A turn's answer as server-sent events."""

import asyncio
import json
import re
from collections.abc import AsyncIterator, Iterator

import structlog
from sse_starlette import EventSourceResponse, ServerSentEvent

from app.api.answers import ChatAnswer
from app.api.problems import UNEXPECTED, problem_json
from app.errors import Problem
from app.intake.utterance import Utterance
from app.services.chat import Answered, chat
from app.services.runs import Write
from app.services.service import Service

_CLAUSE = re.compile(r".+?(?:[，。！？；：]|\Z)", re.DOTALL)
_logger = structlog.get_logger()


async def stream_chat(service: Service, write: Write, utterance: Utterance) -> EventSourceResponse:
    """The stream opens once the message is committed. A refusal before that keeps its HTTP status."""
    accepted: asyncio.Future[str] = asyncio.get_running_loop().create_future()
    turn = chat(service, write, utterance, accepted.set_result)
    # The turn logs its own failure, and the client may have left.
    turn.add_done_callback(lambda done: done.cancelled() or done.exception())
    await asyncio.wait((accepted, turn), return_when=asyncio.FIRST_COMPLETED)
    if not accepted.done():
        await turn
    events = _events(write.session_id, accepted.result(), turn)
    return EventSourceResponse(events, sep="\n", shutdown_grace_period=service.settings.turn_timeout + 10)


async def _events(
    session_id: str, run_id: str, turn: asyncio.Future[Answered]
) -> AsyncIterator[ServerSentEvent]:
    yield _event("accepted", {"sessionId": session_id, "runId": run_id})
    try:
        answer = ChatAnswer.of(await turn)
    except Exception as error:
        if not isinstance(error, Problem):
            _logger.error("request_failed", exc_info=error)
        problem = error if isinstance(error, Problem) else UNEXPECTED
        yield _event("error", json.loads(problem_json(problem)))
    else:
        for event in _after_commit(answer):
            yield event


def _after_commit(answer: ChatAnswer) -> Iterator[ServerSentEvent]:
    whole = answer.model_dump(mode="json", by_alias=True)
    yield _event("stage", {"nextStageCode": answer.next_stage_code, "nextStage": answer.next_stage})
    yield _event("formUpdate", whole["formUpdate"])
    # By clause, so that a voice client can start to speak.
    for clause in _CLAUSE.findall(answer.output_text):
        yield _event("delta", {"text": clause})
    yield _event("done", whole)


def _event(name: str, data: object) -> ServerSentEvent:
    return ServerSentEvent(json.dumps(data, ensure_ascii=False), event=name, sep="\n")
