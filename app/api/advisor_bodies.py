"""What advisors send, and are answered."""

import json
from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, JsonValue, StrictBool, StrictInt

from app.advisor.checks import DRAFTS, LONGEST_DRAFT
from app.advisor.drafter import Scenario
from app.api.wire import Body, ReceiptBody, Reference, Storable
from app.intake.text import plain
from app.services.desk.claim import Claim
from app.services.desk.drafts import Ask
from app.services.service import Service
from projections.drafts import DraftRun
from projections.events.drafts import DraftsWritten
from projections.events.session import FieldValue
from projections.streams import drafts_stream, run_id
from projections.text import storable

_LARGEST_RECORD = 4000


def _not_blank(text: str) -> str:
    if not plain(text).text.strip(";"):
        raise ValueError("it is empty")
    return text


def _as_line(raw: Any) -> Any:
    """A message of the history may be a string, or an object as chat APIs have them."""
    if isinstance(raw, dict) and isinstance(text := raw.get("text", raw.get("content")), str):
        raw = f"{raw['role']}：{text}" if "role" in raw else text
    return storable(raw) if isinstance(raw, str) else raw


def _fit_for_a_prompt(raw: Any) -> Any:
    text = json.dumps(raw, ensure_ascii=False, allow_nan=False)
    if len(text) > _LARGEST_RECORD:
        raise ValueError(f"expected at most {_LARGEST_RECORD} characters of JSON")
    return json.loads(storable(text))


class DraftsRequest(Body):
    request: Annotated[str, Field(max_length=1000), Storable, AfterValidator(_not_blank)] = Field(
        examples=["提醒他补一张车损照片"]
    )
    scenario: Scenario | None = Field(None, description="By default, the model names it from `request`.")
    modifier: Reference | None = Field(None, examples=["warm"])
    history: StrictBool | list[Annotated[str, BeforeValidator(_as_line)]] | None = Field(
        None, description="true adds the conversation, and a list adds those messages."
    )
    customer_id: Reference | None = Field(
        None, description="By default, the one that the conversation named."
    )

    def ask(self) -> Ask:
        history = tuple(self.history) if isinstance(self.history, list) else self.history
        return Ask(self.request, self.scenario, self.modifier or None, history)


class DraftsAnswer(Body):
    run_id: str
    scenario: str
    drafts: list[str]
    receipt: ReceiptBody


class ChoiceRequest(Body):
    index: Annotated[StrictInt, Field(ge=0, lt=DRAFTS, description="Which draft, from 0.")]
    text: Annotated[str, Field(max_length=LONGEST_DRAFT * 5), Storable, AfterValidator(_not_blank)] | None = (
        Field(None, description="The draft as edited.")
    )


class ChoiceAnswer(Body):
    run_id: str
    index: int
    text: str
    edited: bool
    warnings: list[str] = Field(description="The checks that the text fails. They are recorded with it.")
    receipt: ReceiptBody


class MarketingRequest(Body):
    opt_out: StrictBool


class RecordRequest(Body):
    policy: Annotated[dict[str, JsonValue], BeforeValidator(_fit_for_a_prompt)] = Field(
        {}, examples=[{"险种": "交强险、车损险", "到期日": "2027-03-01"}]
    )
    open_claims: Annotated[list[dict[str, JsonValue]], BeforeValidator(_fit_for_a_prompt)] = Field(
        [], examples=[[{"状态": "已核赔", "赔款": 3200}]]
    )


class Acknowledged(Body):
    receipt: ReceiptBody | None


class RunBody(Body):
    run_id: str
    requested_at: datetime
    request: str
    status: Literal["open", "completed", "failed"]
    scenario: str | None
    drafts: list[str]
    chosen_index: int | None
    chosen_text: str | None

    @classmethod
    def of(cls, run: DraftRun, session_id: str, service: Service) -> "RunBody":
        closed, choice = run.closed, run.choice
        written = closed.sealed if isinstance(closed, DraftsWritten) else None
        return cls(
            run_id=run_id(drafts_stream(session_id), run.requested.run),
            requested_at=service.local(run.requested_at),
            request=run.requested.sealed.request if run.requested.sealed else "",
            status="open" if closed is None else "failed" if closed.failure else "completed",
            scenario=(closed or run.requested).scenario,
            drafts=list(written.drafts) if written else [],
            chosen_index=choice.index if choice else None,
            chosen_text=choice.sealed.text if choice and choice.sealed else None,
        )


class ClaimAnswer(Body):
    session_id: str
    stage_code: str
    reason: str | None
    fields: dict[str, FieldValue] = Field(
        description="Confirmed values. Whole ID and mobile numbers are left out."
    )
    customer_id: str | None
    opt_out: bool
    policy: dict[str, JsonValue]
    open_claims: list[dict[str, JsonValue]]
    runs: list[RunBody]

    @classmethod
    def of(cls, claim: Claim, runs: list[DraftRun], session_id: str, service: Service) -> "ClaimAnswer":
        return cls(
            session_id=session_id,
            stage_code=claim.conversation.stage,
            reason=claim.conversation.reason,
            fields=claim.fields,
            customer_id=claim.customer_id,
            opt_out=claim.facts.opted_out,
            policy=claim.facts.policy,
            open_claims=list(claim.facts.open_claims),
            runs=[RunBody.of(run, session_id, service) for run in runs],
        )
