"""The advisors' routes."""

from typing import Annotated

from fastapi import APIRouter, Depends, Path, Query
from structlog.contextvars import bind_contextvars

from app.api.access import Admin, Advisor, Allow, Caller, ClaimsApp, TheService
from app.api.advisor_bodies import (
    Acknowledged,
    ChoiceAnswer,
    ChoiceRequest,
    ClaimAnswer,
    DraftsAnswer,
    DraftsRequest,
    MarketingRequest,
    RecordRequest,
)
from app.api.wire import IdempotencyKey, ReceiptBody, SessionId, Storable
from app.services.desk.choice import choose
from app.services.desk.claim import open_claim
from app.services.desk.customers import erase_record, set_marketing, set_record
from app.services.desk.drafts import write_drafts
from app.services.desk.queue import Queue, mark_handled, read_queue
from app.services.runs import Write
from projections.streams import run_id as run_id_of

router = APIRouter(tags=["advisors"])

CustomerId = Annotated[str, Path(min_length=1, max_length=256, examples=["c-1001"]), Storable]


@router.get("/queue", summary="The sessions that wait for an advisor, injuries first")
async def get_queue(
    _: Advisor,
    service: TheService,
    cursor: str | None = None,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
) -> Queue:
    return await read_queue(service, cursor, limit)


@router.get("/sessions/{session_id}/claim", summary="A claim's facts, its customer and its drafts")
async def get_claim(session_id: SessionId, caller: Advisor, service: TheService) -> ClaimAnswer:
    bind_contextvars(session_id=session_id)
    return ClaimAnswer.of(*await open_claim(service, session_id, caller.name), session_id, service)


@router.post("/sessions/{session_id}/drafts", summary="Write three drafts")
async def post_drafts(
    session_id: SessionId,
    body: DraftsRequest,
    caller: Advisor,
    service: TheService,
    idempotency_key: IdempotencyKey = None,
) -> DraftsAnswer:
    bind_contextvars(session_id=session_id)
    write = Write(session_id, caller.name, idempotency_key, customer_id=body.customer_id)
    committed = await write_drafts(service, write, body.ask())
    event = committed.event
    return DraftsAnswer(
        run_id=run_id_of(committed.receipt.stream, event.run),
        scenario=event.scenario,
        drafts=list(event.sealed.drafts if event.sealed else ()),
        receipt=ReceiptBody.of(committed.receipt),
    )


@router.post("/runs/{run_id}/choice", summary="Record the draft that was chosen")
async def post_choice(
    run_id: Annotated[str, Storable],
    body: ChoiceRequest,
    caller: Advisor,
    service: TheService,
    idempotency_key: IdempotencyKey = None,
) -> ChoiceAnswer:
    committed = await choose(service, run_id, body.index, body.text, caller.name, idempotency_key)
    event = committed.event
    return ChoiceAnswer(
        run_id=run_id,
        index=event.index,
        text=event.sealed.text if event.sealed else "",
        edited=event.edited,
        warnings=list(event.warnings),
        receipt=ReceiptBody.of(committed.receipt),
    )


@router.post("/sessions/{session_id}/handled", summary="Take a session off the queue")
async def post_handled(
    session_id: SessionId, caller: Advisor, service: TheService, idempotency_key: IdempotencyKey = None
) -> Acknowledged:
    bind_contextvars(session_id=session_id)
    receipt = await mark_handled(service, Write(session_id, caller.name, idempotency_key))
    return Acknowledged(receipt=ReceiptBody.of(receipt))


@router.put("/customers/{customer_id:path}/marketing", summary="Opt a customer out of marketing, or back in")
async def put_marketing(
    customer_id: CustomerId,
    body: MarketingRequest,
    caller: Annotated[Caller, Depends(Allow("advisor", "app"))],
    service: TheService,
    idempotency_key: IdempotencyKey = None,
) -> Acknowledged:
    receipt = await set_marketing(service, customer_id, caller.name, idempotency_key, opt_out=body.opt_out)
    return Acknowledged(receipt=ReceiptBody.of(receipt))


@router.put("/customers/{customer_id:path}/record", summary="Replace a customer's policy and open claims")
async def put_record(
    customer_id: CustomerId,
    body: RecordRequest,
    caller: ClaimsApp,
    service: TheService,
    idempotency_key: IdempotencyKey = None,
) -> Acknowledged:
    receipt = await set_record(service, customer_id, caller.name, idempotency_key, dict(body))
    return Acknowledged(receipt=ReceiptBody.of(receipt))


@router.delete("/customers/{customer_id:path}/record", summary="Erase every version of a customer's record")
async def delete_record(customer_id: CustomerId, caller: Admin, service: TheService) -> Acknowledged:
    receipt = await erase_record(service, customer_id, caller.name)
    return Acknowledged(receipt=ReceiptBody.of(receipt) if receipt else None)
