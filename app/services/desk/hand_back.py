"""Returns a conversation to the assistant, at the stage before its hand-off."""

from app.errors import Code, Problem
from app.services.desk.cases import Order, Work, work_on
from app.services.limits import require_room
from app.services.runs import Committed
from app.services.service import Service
from projections.case import INJURED
from projections.events import Event
from projections.events.desk import HandedBack, ReplyWords


async def hand_back(service: Service, order: Order) -> Committed[HandedBack]:
    def plan(work: Work) -> list[Event]:
        work.require_live()
        conversation = work.conversation
        injury = service.flows.of(conversation).injury
        if conversation.stage == INJURED and conversation.confirmed(injury) is not False:
            detail = f"Someone may be hurt. If nobody is, set {injury} to false first."
            raise Problem(Code.INJURY_STANDS, detail)
        events: list[Event] = [HandedBack(stage=conversation.resume_stage, **work.marks(ReplyWords))]
        require_room(service.settings, work.snapshot, events)
        return events

    return await work_on(service, order, HandedBack, order.conversation, plan)
