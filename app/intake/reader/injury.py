"""Whether anyone is hurt. Harm anywhere beats an all-clear, and an all-clear must cover everyone."""

import re
from collections.abc import Iterator
from dataclasses import replace

from app.intake.reader.message import Message, blanked, overwritten
from app.intake.reader.reading import Finding
from app.intake.reader.stance import is_in_doubt, is_of_another_occasion, is_supposed, stance
from app.intake.reader.vocabulary import words

_CLEAR = "(?P<harm>{harm})|(?P<symptom>{symptom})|(?P<well>{well})"
_VAGUE = "{complaint}|{body_mention}"
_SUBJECT = "(?:(?P<self>{own_side})|(?P<other>{other_side})|{companion}){subject_reach}{0,7}$"


def read_injury(message: Message, short: Finding | None) -> Finding | None:
    """`short` is what a short answer said, if the question was about injury."""
    findings = [short] if short else []
    unhurt: dict[str, Finding] = {}
    first_all_clear = None
    for mention, finding in _mentions(message):
        findings.append(finding)
        if finding.sure and not finding.value:
            unhurt[_speaks_for(message, mention)] = finding
            first_all_clear = first_all_clear or unhurt.get("everyone")
        if mention.lastgroup:
            message.take(*message.locate(finding.span))
    spelled = set(unhurt)
    # 没有，我没事 narrows the no to the caller, but 没有，对方也没事 widens it.
    narrowed = "self" in unhurt or ("other" in unhurt and not message.says("{other_side}也"))
    if short and short.sure and not short.value and not narrowed:
        unhurt["everyone"] = short
    harms = [finding for finding in findings if finding.value]
    doubts = [finding for finding in findings if not finding.value and not finding.sure]
    all_clear_read_back = message.asked.read_back == {"ywrysw": False}
    cleared = bool(unhurt) or all_clear_read_back
    doubts += _loose_ends(message, cleared)
    if cleared:
        # An all-clear that is spelled out, when asked, can be read back, so that the asking comes to an end.
        doubts += _unknown_words(
            message, False if message.key == "ywrysw" and "everyone" in spelled else None
        )
    clear = unhurt.get("everyone") or (unhurt.get("other") if "self" in unhurt else None)
    if clear and harms and _withdraws(message, harms[-1], clear):
        # Only a slip is withdrawn outright. Someone who described a wound and takes it back is asked.
        described = words("{symptom}").search(message.text, 0, message.locate(harms[-1].span)[1])
        return replace(clear, sure=not described and not doubts)
    if harms:
        return max(harms, key=lambda harm: harm.sure)
    if doubts:
        return doubts[0]
    # As evidence, 人都没事 is better than the 都好好的 that trails after it.
    return (
        first_all_clear or clear or next((replace(finding, sure=False) for finding in unhurt.values()), None)
    )


def _mentions(message: Message) -> Iterator[tuple[re.Match[str], Finding]]:
    text = blanked("{no_injury_meant}", message.text)
    clear = list(words(_CLEAR).finditer(text))
    vague = words(_VAGUE).finditer(overwritten(text, (said.span() for said in clear), "_"))
    for mention in (*clear, *vague):
        read = _well if mention.lastgroup == "well" else _unwell
        if finding := read(message, mention):
            yield mention, finding


def _unwell(message: Message, mention: re.Match[str]) -> Finding | None:
    start, end = mention.span()
    kind = mention.lastgroup
    unclear = message.finding(None, False, start, end)
    finding = stance(message, start, end)
    if finding is None:
        # 能叫救护车吗 is a question, but no idle one.
        supposed = is_supposed(message, start, end) or message.says("{if}")
        return unclear if kind == "symptom" and not supposed else None
    if kind is None or finding.value is None:
        return unclear
    if not finding.value:
        return unclear if words("{slight}").search(message.before(start)[-5:] + mention[0]) else finding
    if words("没有?(?:任何)?人[^,我他她了但]{1,4}$").search(message.before(start)):
        return unclear
    if kind == "symptom":
        # 好像骨折了 doubts the diagnosis, not that someone is hurt.
        return replace(finding, sure=not is_of_another_occasion(message, start))
    if not message.in_question(end):
        return finding
    happened = "了" in message.text[start : end + 1]
    named = words("(?<!问){person}(?![想要]?问).{0,3}$").search(message.before(start)) is not None
    return replace(finding, sure=finding.sure and happened and named) if happened or named else None


def _well(message: Message, mention: re.Match[str]) -> Finding | None:
    """没事 and its like, which are about injury only when they are said of people."""
    start, end = mention.span()
    before = message.before(start)
    of_a_thing = words("{thing}(?<!人车)(?<!人[和跟]车){adverb}{0,4}$").search(before)
    if of_a_thing or is_supposed(message, start, end):
        return None
    if words("(?:{second_negation}|{ignorance}).{0,5}$").search(before):
        return message.finding(None, False, start, end)
    subject = words("(?:{person}|都){adverb}{0,4}$").search(before)
    if message.key != "ywrysw":
        asked_something = message.key or message.asked.read_back or message.asked.risk
        if not subject or (asked_something and words("{about_the_report}").search(before + mention[0])):
            return None
    elif not subject and not words("{adverb}{0,4}").fullmatch(before):
        return None
    asking = words("{asking}").match(message.after(end)) or message.is_queried(end)
    sure = not asking and not is_in_doubt(message, start, end)
    return message.finding(False, sure, start - len(subject[0] if subject else ""), end)


def _speaks_for(message: Message, mention: re.Match[str]) -> str:
    """Whom a denial of harm covers: everyone, self, other, or only some people or some kinds of harm."""
    lead = message.before(mention.start())
    if mention.lastgroup == "symptom" or words("{all_but}").search(lead):
        return "some"
    if words("{everyone}").search(lead):
        return "everyone"
    if subject := words(_SUBJECT).search(lead):
        return subject.lastgroup or "some"
    if words("{part_of_them}$").search(lead):
        return "some"
    return "everyone" if mention.lastgroup == "harm" or words("[人都]").search(lead) else "some"


def _loose_ends(message: Message, cleared: bool) -> list[Finding]:
    """Words that name no harm, and yet leave room for it."""
    asked = message.key == "ywrysw"
    loose = list(message.find("{elliptic_harm}")) if asked else []
    if cleared or asked:
        loose += message.find("{unchecked}")
    return [message.finding(None, False, *said.span()) for said in loose]


def _unknown_words(message: Message, value: bool | None) -> list[Finding]:
    """No list holds every complaint, so an all-clear stands only if the rest is about something else."""
    harmless = words("{harmless}")
    unknown = (span for span in message.stretches() if not harmless.search(message.text[slice(*span)]))
    return [message.finding(value, False, *span) for span in unknown]


def _withdraws(message: Message, harm: Finding, clear: Finding) -> bool:
    between = message.locate((harm.span[1], clear.span[1]))
    return words("{withdrawal}").search(message.text, *between) is not None
