"""Weighs the reader's claim on one field against the model's."""

import re
from dataclasses import dataclass, replace

from app.intake.claims import Claim
from app.intake.fields import ACCIDENT_TIME, DESCRIPTION, FIELDS, GUARDED, INJURY
from app.intake.hearing import answers, interval_of, was_said_before
from app.intake.values import TEXT_LIMIT
from projections.conversation import Conversation
from projections.events.session import Doubt, Fill

_DAMAGE = ("csbw1", "csbw2")
_ALSO = re.compile("[还還]有|另外|也(?![是不没沒])")


@dataclass(frozen=True, slots=True)
class Case:
    """All that bears on one field in one turn."""

    key: str
    conversation: Conversation
    settled: Fill | None
    """Its confirmed value, if it has one."""
    heard: Claim | None
    """The reader's claim."""
    offered: Claim | None
    """The model's."""
    correcting: bool


def weigh(case: Case) -> Fill | None:
    if case.key == INJURY:
        return _injury(case)
    if case.key == ACCIDENT_TIME:
        return _time(case)
    return _words(case) if FIELDS[case.key].free_text else _value(case)


def _value(case: Case) -> Fill | None:
    """The rule for every field: only the reader confirms, and only where the model does not differ."""
    key, settled, heard, offered = case.key, case.settled, case.heard, case.offered
    if heard and heard.sure:
        return heard.fill("reader", "disputed" if offered and offered.contradicts(heard) else None)
    if heard and heard.value is None and settled and key in GUARDED:
        # A driver who has explained their 电动车 may go on calling it that.
        if key != INJURY and was_said_before(case.conversation, heard.words, key):
            return None
        return settled.model_copy(update={"status": "candidate", "source": "reader", "doubt": "unsure"})
    if offered:
        return offered.fill("model", "unbacked")
    if heard and heard.value is not None and (settled is None or case.correcting or key in GUARDED):
        return heard.fill("reader", "unsure")
    return None


def _injury(case: Case) -> Fill | None:
    """A stored "hurt" hands off. Either source may store one, but the reader's suspicion is asked about."""
    heard, offered = case.heard, case.offered
    if case.settled and case.settled.value is True:
        # A doubt, or a model's weaker word for the same thing, must not unsettle it.
        return None
    if heard and heard.value is True and heard.sure:
        return heard.fill("reader")
    if offered and offered.value is True:
        return offered.fill("model", "unbacked")
    return _value(replace(case, heard=replace(heard, value=None)) if heard and heard.value else case)


def _time(case: Case) -> Fill | None:
    fill = _value(case)
    if fill is None:
        return None
    if case.settled and not case.correcting:
        # Callers say 刚才 of the accident long after they have given its time.
        claim = case.heard if fill.source == "reader" else case.offered
        return None if claim and "刚" in claim.words else _doubted(fill, "disputed")
    interval = interval_of(fill)
    is_wide = interval and interval.is_wide and not answers(case.conversation, "narrow")
    return _doubted(fill, "wide") if is_wide else fill


def _words(case: Case) -> Fill | None:
    """Free text, which the model too can confirm, by giving the caller's own words."""
    key, settled, heard, offered = case.key, case.settled, case.heard, case.offered
    if settled and (added := _added_damage(settled, heard or offered)):
        return added.fill("reader" if heard else "model", "unsure")
    if settled and not case.correcting:
        # More of the story does not replace it. Another place or part may be a correction with no cue.
        differs = offered and key != DESCRIPTION and str(offered.value) not in str(settled.value)
        return offered.fill("model", "disputed") if offered and differs else None
    if offered and offered.sure and not (heard and heard.sure and offered.contradicts(heard)):
        return offered.fill("model")
    return _value(case)


def _added_damage(settled: Fill, claim: Claim | None) -> Claim | None:
    """后保险杠也坏了 adds a part. The two together are nobody's own words, so they are read back."""
    if claim is None or claim.key not in _DAMAGE or not _ALSO.search(claim.message.text or ""):
        return None
    old, new = str(settled.value), str(claim.value)
    is_more = old not in new and new not in old and len(old + new) < TEXT_LIMIT
    return replace(claim, value=f"{old}、{new}") if is_more else None


def _doubted(fill: Fill, doubt: Doubt) -> Fill:
    return fill if fill.doubt else fill.model_copy(update={"status": "candidate", "doubt": doubt})
