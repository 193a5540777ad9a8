"""What leaves the service as proof: a session's bundle, and a checkpoint of all streams."""

from collections.abc import Callable
from dataclasses import replace

from app.errors import Code, Problem
from app.services.audit.history import record_access
from app.services.service import Service
from app.services.verify import stored_session
from app.store.inspection import pages_of_heads
from projections.bundle import Bundle
from projections.checkpoint import Checkpoint
from projections.portable import PortableReceipt


async def export_session(
    service: Service, session_id: str, actor: str, *, reveal: bool, drafts: bool = False
) -> str:
    """The text of the bundle: the session's own, or that of its advisors' drafts."""
    stored = await stored_session(service, session_id, drafts=drafts)
    if not reveal:
        stored = replace(stored, data_keys=None)
    garbled = Problem(Code.LOG_UNREADABLE, f"A row of {stored.stream} is no event. Verify the session.")
    if stored.garbled:
        raise garbled
    try:
        text = Bundle.of(stored, service.now(), service.log.keys.signer).text(indent=1)
    except ValueError:
        raise garbled from None
    await record_access(service, session_id, actor, "export_revealed" if reveal else "export")
    return text


async def write_checkpoint(service: Service, write_line: Callable[[str], object]) -> tuple[int, list[str]]:
    """How many streams it holds, and those left out because the service did not sign their last event."""
    keys, checkpoint, forged = service.log.keys, Checkpoint(), []
    # Whatever was committed before this instant is covered.
    began = service.now()
    async for heads in pages_of_heads(service.log.database):
        for head in heads:
            if head.is_signed_by(keys.public_keys):
                checkpoint.add(head)
                write_line(PortableReceipt.of(head).text())
            else:
                forged.append(head.stream)
    write_line(checkpoint.last_line(began, keys.signer))
    return checkpoint.streams, forged
