"""The routes that erase a session, or forbid it."""

from fastapi import APIRouter

from app.api.access import Admin, TheService
from app.api.wire import Body, IdempotencyKey, ReceiptBody, SessionId
from app.services.custody import erase, set_hold
from app.services.runs import Write
from projections.signing import Receipt
from projections.streams import id_of

router = APIRouter(tags=["custody"])


class CustodyAnswer(Body):
    session_id: str
    receipt: ReceiptBody

    @classmethod
    def of(cls, receipt: Receipt) -> "CustodyAnswer":
        return cls(session_id=id_of(receipt.stream), receipt=ReceiptBody.of(receipt))


@router.post("/sessions/{session_id}/erase", summary="Destroy the session's personal data for good")
async def post_erase(
    session_id: SessionId, caller: Admin, service: TheService, idempotency_key: IdempotencyKey = None
) -> CustodyAnswer:
    return CustodyAnswer.of(await erase(service, Write(session_id, caller.name, idempotency_key or None)))


@router.put("/sessions/{session_id}/hold", summary="Place a legal hold, which blocks erasure")
async def put_hold(
    session_id: SessionId, caller: Admin, service: TheService, idempotency_key: IdempotencyKey = None
) -> CustodyAnswer:
    write = Write(session_id, caller.name, idempotency_key or None)
    return CustodyAnswer.of(await set_hold(service, write, held=True))


@router.delete("/sessions/{session_id}/hold", summary="Lift the legal hold")
async def delete_hold(
    session_id: SessionId, caller: Admin, service: TheService, idempotency_key: IdempotencyKey = None
) -> CustodyAnswer:
    write = Write(session_id, caller.name, idempotency_key or None)
    return CustodyAnswer.of(await set_hold(service, write, held=False))
