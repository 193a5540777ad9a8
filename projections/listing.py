"""What lists and the advisors' queue show of one conversation. It holds nothing sealed but its refs."""

from projections.conversation import Conversation
from projections.fold import Listing


def listing_of(conversation: Conversation) -> Listing:
    case = conversation.case
    marks = {
        "deleted": conversation.deleted,
        "erased": conversation.ended == "erased",
        "failed": conversation.had_failure,
        "handled": case.closed_at is not None,
        "imported": conversation.imported,
        "second_customer": conversation.second_customer,
    }
    return Listing(
        conversation=conversation.number,
        started_at=conversation.started_at,
        ended_at=conversation.ended_at,
        flow=conversation.flow,
        stage=conversation.stage,
        reason=conversation.reason,
        flags=tuple(flag for flag, is_set in marks.items() if is_set),
        refs=conversation.refs,
        opened_at=case.opened_at,
        closed_at=case.closed_at,
        advisor=case.advisor or case.closed_by,
        waiting_since=case.waiting_since,
        unanswered=case.unanswered,
    )
