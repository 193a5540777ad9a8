"""The advisor's desk: the queue, a claim, its drafts, and the customer's opt-out."""

import json
import secrets
from typing import Annotated, Any

from fastapi import Form, Response
from pydantic import BaseModel, Field, model_validator

from app.advisor.checks import DRAFTS
from app.advisor.drafter import SCENARIOS, Scenario
from app.api.advisor_bodies import ChoiceRequest, DraftsRequest, RunBody
from app.api.wire import Reference
from app.services.desk.choice import choose
from app.services.desk.claim import open_claim
from app.services.desk.customers import set_marketing
from app.services.desk.drafts import write_drafts
from app.services.desk.queue import mark_handled, read_queue
from app.services.runs import Write
from app.web.rendering import link
from app.web.routing import Blank, Session, page_router, see_other
from app.web.visit import Advisor, TheVisit

router = page_router()


class DeskForm(BaseModel):
    nonce: Reference

    @model_validator(mode="before")
    @classmethod
    def _as_typed(cls, sent: dict[str, Any]) -> dict[str, Any]:
        """A browser sends each line break as CRLF, which would make an untouched draft look edited."""
        return {
            name: value.replace("\r\n", "\n") if isinstance(value, str) else value
            for name, value in sent.items()
        }

    @property
    def key(self) -> str:
        """The same form sent twice is one write. With anything changed, it is another."""
        return json.dumps(self.model_dump(), sort_keys=True)


class DraftsForm(DeskForm, DraftsRequest):
    scenario: Annotated[Scenario | None, Blank] = None
    history: bool | None = None


class ChoiceForm(DeskForm, ChoiceRequest):
    run: Reference
    index: int = Field(ge=0, lt=DRAFTS)


class MarketingForm(DeskForm):
    customer: Reference
    opt_out: bool


@router.get("/ui/desk")
async def queue(_: Advisor, visit: TheVisit, cursor: str | None = None) -> Response:
    return visit.render("queue.html", queue=await read_queue(visit.service, cursor), cursor=cursor)


@router.get("/ui/claim")
async def claim(session: Session, caller: Advisor, visit: TheVisit) -> Response:
    opened, runs = await open_claim(visit.service, session, caller.name)
    return visit.render(
        "parts/claim.html" if visit.is_from_script else "claim.html",
        session_id=session,
        claim=opened,
        runs=[(RunBody.of(run, session, visit.service), run) for run in reversed(runs)],
        scenarios=SCENARIOS,
        drafter=visit.service.drafter,
        nonce=secrets.token_urlsafe(12),
    )


@router.post("/ui/claim/drafts")
async def drafts(
    session: Session, form: Annotated[DraftsForm, Form()], caller: Advisor, visit: TheVisit
) -> Response:
    await write_drafts(visit.service, Write(session, caller.name, form.key), form.ask())
    return see_other(link("claim", session=session))


@router.post("/ui/claim/choice")
async def choice(
    session: Session, form: Annotated[ChoiceForm, Form()], caller: Advisor, visit: TheVisit
) -> Response:
    await choose(visit.service, form.run, form.index, form.text, caller.name, form.key)
    return see_other(link("claim", session=session))


@router.post("/ui/claim/marketing")
async def marketing(
    session: Session, form: Annotated[MarketingForm, Form()], caller: Advisor, visit: TheVisit
) -> Response:
    await set_marketing(visit.service, form.customer, caller.name, form.key, opt_out=form.opt_out)
    return see_other(link("claim", session=session))


@router.post("/ui/claim/handled")
async def handled(
    session: Session, form: Annotated[DeskForm, Form()], caller: Advisor, visit: TheVisit
) -> Response:
    await mark_handled(visit.service, Write(session, caller.name, form.key))
    return see_other(link("desk"))
