"""Several phrases in one message: which of them correct, complete or merely follow the others."""

from dataclasses import dataclass, replace

from app.intake.time import cues, days
from app.intake.time.moments import fits_period
from app.intake.time.phrases import Phrase
from app.intake.time.ties import Mention, Tie, find_mentions, tie
from app.intake.time.words import EVERYDAY_WORDS


@dataclass(frozen=True, slots=True)
class Claim:
    """A phrase that may date the accident, completed from the phrases before it."""

    mention: Mention
    phrase: Phrase
    tie: Tie
    sure: bool = True
    withdrawn: bool = False


def standing_claims(text: str, *, asked: bool) -> list[Claim]:
    """The claims that are tied most firmly. A withdrawn one counts only when nothing took its place."""
    claims: list[Claim] = []
    for mention in find_mentions(text):
        _add(claims, mention, asked=asked)
    if claims and cues.RETRACTION.match(claims[-1].mention.after):
        claims[-1] = replace(claims[-1], withdrawn=True)
    tied = [claim for claim in claims if claim.tie]
    kept = [claim for claim in tied if not claim.withdrawn] or tied
    # 刚才 stretches to whatever the caller says more exactly.
    exact = [claim for claim in kept if not claim.phrase.just]
    plainly_now = any(claim.phrase.just and claim.phrase.just not in EVERYDAY_WORDS for claim in kept)
    if any(claim.tie is Tie.FIRM and not (plainly_now and claim.phrase.is_only_today) for claim in exact):
        kept = exact
    firm = [claim for claim in kept if claim.tie is Tie.FIRM]
    # A time that was passed over may have been a correction in words that the cues lack.
    has_rival = any(claim.tie is Tie.LOOSE and cues.is_filler(claim.mention.rest) for claim in exact)
    return [replace(claim, sure=claim.sure and not has_rival) for claim in firm] or kept


def _add(claims: list[Claim], mention: Mention, *, asked: bool) -> None:
    previous = claims[-1] if claims else None
    doubted = cues.DOUBT.search(f"{mention.before},{mention.after}") or cues.RUNS_ON.match(mention.after)
    doubted = doubted or cues.OPEN_ENDED.match(mention.after)
    # 不止半小时 has no far end, but after another time 不止 only starts a correction.
    sure = not doubted and not (previous is None and mention.lead.endswith("不止"))
    claim = Claim(mention, mention.phrase, tie(mention, asked=asked), sure, _is_denied(mention, previous))
    corrects = previous is not None and (previous.withdrawn or bool(cues.CORRECTION.search(mention.before)))
    if (
        previous
        and corrects
        and mention.is_alone
        and (previous.tie or previous.phrase.clock or previous.phrase.offset)
    ):
        claim = replace(claim, tie=previous.tie)
    if previous is None or claim.withdrawn or not claim.tie:
        claims.append(claim)
    elif _completes(previous, claim):
        claims[-1] = _joined(previous, claim)
    elif corrects:
        claims[-1] = _corrected(previous, claim)
    elif claim.phrase.direction == "ahead":  # 三点出门，十分钟后撞的 does not count from now
        claims.append(replace(claim, withdrawn=True))
    else:
        claims.append(_in_setting(claims, claim))


def _is_denied(mention: Mention, previous: Claim | None) -> bool:
    """With no commas, 三点不是四点 may be a denial or a correction, so both times are left standing."""
    if previous and cues.BARE_NO.fullmatch(mention.before) and not previous.mention.lead.endswith("是"):
        return False
    return bool(cues.DENIAL.search(mention.lead))


def _completes(previous: Claim, claim: Claim) -> bool:
    """昨天撞的，下午三点 is one time in two pieces."""
    old, new = previous.phrase, claim.phrase
    if not (previous.tie and old.is_on_calendar and new.is_on_calendar) or previous.withdrawn:
        return False
    if (old.has_day and new.has_day) or (old.part and new.part) or (old.clock and new.clock):
        return False
    is_finer = not (old.clock or new.has_day)
    return not (old.until and is_finer) and (is_finer or claim.tie is Tie.FIRM)


def _joined(previous: Claim, claim: Claim) -> Claim:
    certain = previous.tie is claim.tie is Tie.FIRM and not cues.RETRACTION.match(previous.mention.after)
    return replace(
        claim,
        phrase=replace(_filled(claim.phrase, previous.phrase), start=previous.phrase.start),
        tie=max(previous.tie, claim.tie),
        sure=certain and previous.sure and claim.sure,
    )


def _corrected(previous: Claim, claim: Claim) -> Claim:
    """A correction names only what was wrong: 昨天下午三点，不对，四点."""
    old, new = previous.phrase, claim.phrase
    if not (old.is_on_calendar and new.is_on_calendar):
        return claim
    if new.clock and not old.clock:  # 不是昨天上午，是三点: what was denied is not carried over
        old = replace(old, part=None) if old.part else replace(old, day=None, weekday=None, offset=None)
    if new.has_day and (new.part or new.clock):
        old = replace(old, part=None if new.part else old.part, clock=None, until=None)
    filled = _filled(new, old)
    carries_more = filled.clock is not new.clock or (new.has_day and filled.part is not new.part)
    return replace(claim, phrase=filled, sure=claim.sure and not carries_more)


def _in_setting(claims: list[Claim], claim: Claim) -> Claim:
    """昨晚八点出门，九点撞的: an earlier event sets the day and its part, though not beyond doubt."""
    new = claim.phrase
    setting = next((other for other in reversed(claims[-3:]) if other.phrase.is_on_calendar), None)
    if setting is None or new.has_day or not new.is_on_calendar:
        return claim
    old = setting.phrase
    if not (setting.tie or _is_earlier_day(old) or cues.SETTING_OUT.search(setting.mention.rest)):
        return claim
    part = old.part if old.part and new.clock and fits_period(new.clock, old.part) else None
    lent = replace(old, part=part, clock=None, until=None)
    filled = _filled(new, lent)
    return replace(claim, phrase=filled, sure=claim.sure and (filled == new or setting.tie is Tie.FIRM))


def _is_earlier_day(phrase: Phrase) -> bool:
    day = phrase.day
    return day is not None and ((days.days_from_today(day) or 0) < 0 or days.recurs(day))


def _filled(new: Phrase, old: Phrase) -> Phrase:
    if not new.has_day:
        new = replace(new, day=old.day, weekday=old.weekday, offset=old.offset)
    if old.clock and not new.clock:
        new = replace(new, clock=old.clock, until=old.until, is_choice=old.is_choice)
    return replace(new, part=new.part or old.part)
