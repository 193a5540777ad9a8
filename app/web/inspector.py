"""A session's record: the inspector, a turn's model calls, the dispute report and the export.

A GET is masked. A POST to the same address reveals, so no link, prefetch or other site can.
"""

import asyncio
from typing import Annotated

from fastapi import Depends, Form, Query, Response

from app.services.audit.dossier import Dossier, open_dossier
from app.services.audit.drafting import draftings_in
from app.services.audit.events import list_accesses
from app.services.audit.run import read_run
from app.services.export import export_session
from app.services.verify import verify_session
from app.web.routing import Session, download, page_router
from app.web.timeline import Timeline
from app.web.visit import Auditor, TheVisit, Visit
from projections.verification import Verdict

router = page_router()

_MASKED_OR_REVEALED = ["GET", "POST"]


async def _reveal_to(caller: Auditor, visit: TheVisit) -> str | None:
    return caller.name if visit.request.method == "POST" else None


RevealTo = Annotated[str | None, Depends(_reveal_to)]


@router.api_route("/ui/inspector", methods=_MASKED_OR_REVEALED)
async def inspector(
    session: Session, reveal_to: RevealTo, visit: TheVisit, at: str | None = None, field: str | None = None
) -> Response:
    return await _record_page(visit, "inspector", session, reveal_to, at, field)


@router.api_route("/ui/dispute", methods=_MASKED_OR_REVEALED)
async def dispute(session: Session, reveal_to: RevealTo, visit: TheVisit) -> Response:
    return await _record_page(visit, "dispute_report", session, reveal_to)


@router.api_route("/ui/run", methods=_MASKED_OR_REVEALED)
async def run(run_id: Annotated[str, Query(alias="id")], reveal_to: RevealTo, visit: TheVisit) -> Response:
    template = "parts/run.html" if visit.is_from_script else "run.html"
    return visit.render(template, run=await read_run(visit.service, run_id, reveal_to=reveal_to))


@router.post("/ui/export")
async def export(
    session: Session, caller: Auditor, visit: TheVisit, reveal: Annotated[bool, Form()] = False
) -> Response:
    bundle = await export_session(visit.service, session, caller.name, reveal=reveal)
    return download(bundle, f"{session}.bundle.json", "application/json")


async def _record_page(
    visit: Visit,
    page: str,
    session_id: str,
    reveal_to: str | None,
    at: str | None = None,
    field: str | None = None,
) -> Response:
    service = visit.service
    async with open_dossier(service, session_id, page, reveal_to) as dossier:
        wanted, drafts = dossier.seq_at("at", at, dossier.last.seq), await dossier.drafts()
    verdict = await verify_session(service, session_id)
    accesses = await list_accesses(service, session_id, is_known=True)

    def render() -> Response:
        return visit.render(
            f"{page}.html",
            **dossier.scope,
            t=visit.strings.under(*reversed(dossier.conversations.values())),
            dossier=dossier,
            timeline=Timeline(dossier),
            # A damaged log may lack the very event that was asked for.
            at=max((seq for seq in dossier.steps if seq <= wanted), default=min(dossier.steps)),
            chosen=field,
            draftings=draftings_in(drafts).runs if drafts else [],
            verdict=verdict,
            broken_at=_first_untrusted(dossier, verdict),
            accesses=accesses,
        )

    # A long session's page must not hold up the turns that this process is serving.
    return await asyncio.to_thread(render)


def _first_untrusted(dossier: Dossier, verdict: Verdict) -> int | None:
    """The bad event itself may be gone. Or it may lie in the stream of drafts, whose seqs are its own."""
    bad = verdict.first_bad_seq
    if bad is None or verdict.stream != dossier.stream:
        return None
    return next((seq for seq in dossier.steps if seq >= bad), bad)
