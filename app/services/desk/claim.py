"""What an advisor, and a draft, may know of a claim."""

from dataclasses import dataclass

from pydantic import JsonValue

from app.advisor.facts import Facts
from app.errors import Code, Problem
from app.intake.fields import FIELDS
from app.intake.stages import FINISHED, INJURED, STAGES
from app.services.audit.history import record_access
from app.services.desk.customers import read_customer
from app.services.service import Service
from app.store.log import Snapshot
from projections.conversation import Conversation
from projections.drafts import DRAFTS_FOLD, DraftRun, Drafts
from projections.events.customer import CustomerRecord
from projections.events.session import FieldValue
from projections.streams import drafts_stream


@dataclass(frozen=True, slots=True)
class Claim:
    conversation: Conversation
    customer_id: str | None
    facts: Facts
    model_calls: int

    @property
    def fields(self) -> dict[str, FieldValue]:
        return _confirmed(self.conversation)


async def read_claim(service: Service, session_id: str, customer_id: str | None = None) -> Claim:
    session = (await service.session(session_id)).state
    conversation = session.live
    if conversation is None:
        raise Problem(Code.NOT_FOUND, f"The session {session_id} has no live conversation.")
    customer_id = customer_id or conversation.customer_id
    # The record is this conversation's customer's. An opt-out counts for anyone the session has ever named.
    named = {value for kind, value in session.refs if kind == "customer"} | (
        {customer_id} if customer_id else set()
    )
    customers = {each: (await read_customer(service, each)).state for each in named}
    record = (customers[customer_id].record if customer_id else None) or CustomerRecord()
    labelled: dict[str, JsonValue] = {
        FIELDS[key].label.replace("您的", "客户的"): value for key, value in _confirmed(conversation).items()
    }
    facts = Facts(
        claim=labelled,
        status=_status(conversation),
        hurt=conversation.stage == INJURED,
        policy=record.policy,
        open_claims=record.open_claims,
        services=service.drafter.services,
        opted_out=any(customer.opted_out for customer in customers.values()),
    )
    return Claim(conversation, customer_id, facts, session.model_calls)


async def read_drafts(service: Service, session_id: str) -> Snapshot[Drafts]:
    return await service.log.read(drafts_stream(session_id), DRAFTS_FOLD)


async def open_claim(service: Service, session_id: str, actor: str) -> tuple[Claim, list[DraftRun]]:
    """The claim and its drafts so far, for an advisor's eyes. That they looked is recorded."""
    claim = await read_claim(service, session_id)
    runs = (await read_drafts(service, session_id)).state.runs.values()
    await record_access(service, session_id, actor, "claim")
    return claim, [run for run in runs if run.requested.conversation == claim.conversation.number]


def _confirmed(conversation: Conversation) -> dict[str, FieldValue]:
    values = ((key, conversation.confirmed(key)) for key, spec in FIELDS.items() if spec.level != "sensitive")
    return {key: value for key, value in values if value is not None}


def _status(conversation: Conversation) -> str:
    if not STAGES[conversation.stage].is_final:
        return "报案进行中"
    return "报案已完成" if conversation.stage == FINISHED else "已转人工"
