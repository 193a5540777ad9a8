"""Which fields a message changes."""

from collections.abc import Mapping
from dataclasses import replace

from app.intake.claims import Claim, reader_claims
from app.intake.fields import ACCIDENT_TIME, DESCRIPTION, FIELDS, INJURY
from app.intake.hearing import answers, interval_of, open_message
from app.intake.reader import Intent, Reading
from app.intake.verdicts import verdicts
from app.intake.weighing import Case, weigh
from projections.conversation import Conversation
from projections.events.session import Fill

_SAID_IN_PASSING = (ACCIDENT_TIME, DESCRIPTION)
"""不对，刚才是两辆车追尾 corrects the count alone. These are corrected only where nothing else is."""


def fills_for(
    conversation: Conversation, reading: Reading, proposed: Mapping[str, Claim] | None
) -> tuple[Fill, ...]:
    """`proposed` is None where no model read the message."""
    message = open_message(conversation)
    heard, offered = _claims(conversation, reading, proposed)
    fills = {fill.key: fill for fill in verdicts(conversation, reading)}
    correcting = Intent.CORRECTION in reading.intents or (
        reading.answer != "yes" and answers(conversation, "report", "correction") is not None
    )
    for key in sorted(FIELDS, key=_SAID_IN_PASSING.__contains__):
        before = conversation.fields.get(key)
        held = fills.get(key, before)
        settled = held if held and held.status == "confirmed" else None
        aimed_at = key in reading.named or (correcting and not (key in _SAID_IN_PASSING and fills))
        fill = weigh(Case(key, conversation, settled, heard.get(key), offered.get(key), aimed_at))
        # Against both, so that a value which has just been refused does not come straight back.
        if fill and _is_news(fill, held) and _is_news(fill, before):
            fills[key] = fill
    # What was written while the turn ran is newer than the message, and wins. Only an injury beats it.
    return tuple(
        fill
        for key in FIELDS
        if (fill := fills.get(key))
        and (is_injury(fill) or not conversation.written_after(key, message.said_at))
    )


def is_injury(fill: Fill | None) -> bool:
    return fill is not None and fill.key == INJURY and fill.value is True


def _claims(
    conversation: Conversation, reading: Reading, proposed: Mapping[str, Claim] | None
) -> tuple[dict[str, Claim], dict[str, Claim]]:
    """The reader's claims and the model's, each in the light of the other."""
    heard = reader_claims(reading, open_message(conversation))
    if proposed is None:
        return heard, {}
    # The reader takes any answer for the free text that was asked for. A model that finds none there is
    # believed once: if the caller has had to say it again, the reader's guess is read back.
    if not (conversation.question and conversation.question.clarifications):
        heard = {key: claim for key, claim in heard.items() if claim.sure or not FIELDS[key].free_text}
    offered = dict(proposed)
    for key, claim in proposed.items():
        # The caller's own words prove nothing where the reader knows them to be another field's.
        others = (found for other, found in heard.items() if other not in (key, DESCRIPTION) and found.sure)
        if key not in heard and any(other.holds(claim) for other in others):
            offered[key] = replace(claim, sure=False)
    return heard, offered


def _is_news(fill: Fill, held: Fill | None) -> bool:
    """Whether the fill says more than the field holds."""
    if held is None:
        return True
    new, old = interval_of(fill), interval_of(held)
    if new and old and fill.status == "candidate" and held.status == "confirmed":
        return not new.overlaps(old)
    if fill.value != held.value:
        return True
    if fill.status == "confirmed":
        return held.status != "confirmed"
    # A weaker claim to the same value changes nothing. A doubt about the field's own evidence reopens it.
    return fill.doubt == "unsure" and fill.evidence == held.evidence
