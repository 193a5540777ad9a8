"""A session's record: the inspector, a turn's model calls, the dispute report and the export.

A GET is masked. A POST to the same address reveals, so no link, prefetch or other site can.
"""

from typing import Annotated, Any

from fastapi import Depends, Form, Query, Response

from app.services.audit.dossier import open_dossier
from app.services.audit.drafting import draftings_in
from app.services.audit.events import list_accesses
from app.services.audit.run import read_run
from app.services.export import export_session
from app.services.verify import verify_session
from app.web.routing import Session, download, page_router
from app.web.timeline import Timeline
from app.web.visit import Auditor, TheVisit, Visit

router = page_router()

_MASKED_OR_REVEALED = ["GET", "POST"]


async def _reveal_to(caller: Auditor, visit: TheVisit) -> str | None:
    return caller.name if visit.request.method == "POST" else None


RevealTo = Annotated[str | None, Depends(_reveal_to)]


@router.api_route("/ui/inspector", methods=_MASKED_OR_REVEALED)
async def inspector(
    session: Session, reveal_to: RevealTo, visit: TheVisit, at: str | None = None, field: str | None = None
) -> Response:
    return visit.render(
        "inspector.html", chosen=field, **await _record(visit, session, "inspector", reveal_to, at)
    )


@router.api_route("/ui/dispute", methods=_MASKED_OR_REVEALED)
async def dispute(session: Session, reveal_to: RevealTo, visit: TheVisit) -> Response:
    return visit.render("dispute.html", **await _record(visit, session, "dispute_report", reveal_to))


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


async def _record(
    visit: Visit, session_id: str, what: str, reveal_to: str | None, at: str | None = None
) -> dict[str, Any]:
    service = visit.service
    async with open_dossier(service, session_id, what, reveal_to) as dossier:
        wanted = dossier.seq_at("at", at, dossier.last.seq)
        timeline, drafts = Timeline(dossier), await dossier.drafts()
    verdict = await verify_session(service, session_id)
    return {
        **dossier.scope,
        "dossier": dossier,
        "timeline": timeline,
        # A damaged log may lack the very event that was asked for.
        "at": max((seq for seq in timeline.moments if seq <= wanted), default=min(timeline.moments)),
        "draftings": draftings_in(drafts).runs if drafts else [],
        "verdict": verdict,
        # The verdict may be about the stream of drafts, whose seqs are its own.
        "broken_at": verdict.first_bad_seq if verdict.stream == dossier.stream else None,
        "accesses": await list_accesses(service, session_id),
    }
