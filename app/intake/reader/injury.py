"""Whether anyone is hurt. Harm anywhere beats an all-clear, and an all-clear must cover everyone."""

import re
from collections.abc import Iterator
from dataclasses import replace

from app.intake.reader.message import Message
from app.intake.reader.reading import Finding
from app.intake.reader.stance import is_hedged, is_supposed, stance
from app.intake.reader.vocabulary import words

_MENTION = "(?P<harm>{harm})|(?P<symptom>{symptom})|(?P<complaint>{complaint})|(?P<well>{well})|{body_part}"


def read_injury(message: Message, short: Finding | None) -> Finding | None:
    """`short` is what a short answer said, if the question was about injury."""
    harms = [short] if short and short.value else []
    doubts = [short] if short and not short.value and not short.sure else []
    unhurt = {"everyone": short} if short and not short.value and short.sure else {}
    for mention, finding in _mentions(message):
        if finding.value:
            harms.append(finding)
        elif finding.value is None or not finding.sure:
            doubts.append(finding)
        else:
            unhurt[_speaks_for(message, mention)] = finding
        message.take(*message.locate(finding.span))
    if message.key == "ywrysw" or unhurt:
        doubts += [message.finding(None, False, *doubt.span()) for doubt in message.find("{unchecked}")]
    clear = unhurt.get("everyone") or (unhurt.get("other") if "self" in unhurt else None)
    if clear and harms and _withdraws(message, harms[-1], clear):
        # Only a slip is withdrawn outright. Someone who described a wound and takes it back is asked.
        described = words("{symptom}").search(message.text, 0, message.locate(harms[-1].span)[1])
        return replace(clear, sure=not described and not doubts)
    if harms:
        return max(harms, key=lambda harm: harm.sure)
    if doubts:
        return doubts[0]
    return clear or next((replace(finding, sure=False) for finding in unhurt.values()), None)


def _mentions(message: Message) -> Iterator[tuple[re.Match[str], Finding]]:
    if not words(_MENTION).search(message.text):
        return
    text = words("{no_injury_meant}").sub(lambda idiom: "_" * len(idiom[0]), message.text)
    for mention in words(_MENTION).finditer(text):
        read = _well if mention["well"] else _unwell
        if finding := read(message, mention):
            yield mention, finding


def _unwell(message: Message, mention: re.Match[str]) -> Finding | None:
    start, end = mention.span()
    finding = stance(message, start, end)
    if finding is None or finding.value is None:
        return finding
    if not finding.value:
        if mention.lastgroup is None or words("{slight}").search(message.before(start)[-4:] + mention[0]):
            return message.finding(None, False, start, end)
        return finding
    if mention["symptom"]:
        # 好像骨折了 doubts the diagnosis, not that someone is hurt.
        return replace(finding, sure=True)
    if mention["harm"] and message.in_question(end):
        happened = message.after(end).startswith("了")
        named = words("{person}.{0,3}$").search(message.before(start)) is not None
        return replace(finding, sure=finding.sure and happened and named) if happened or named else None
    return finding if mention["harm"] else message.finding(None, False, start, end)


def _well(message: Message, mention: re.Match[str]) -> Finding | None:
    start, end = mention.span()
    before = message.before(start)
    subject = words("(?:{person}|都){adverb}{0,4}$").search(before)
    if words("{thing}{adverb}{0,4}$").search(before) and not words("人.?车").search(before):
        return None
    if is_supposed(message, start, end):
        return None
    if words("(?:{second_negation}|{ignorance}).{0,5}$").search(before):
        return message.finding(None, False, start, end)
    if not subject and not (message.key == "ywrysw" and words("{adverb}{0,4}").fullmatch(before)):
        return None
    if message.key != "ywrysw" and words("{about_the_report}").search(before + mention[0]):
        return None
    sure = not is_hedged(message, start, end) and not words("{asking}").match(message.after(end))
    return message.finding(
        False, sure and not message.is_queried(end), start - len(subject[0] if subject else ""), end
    )


def _speaks_for(message: Message, mention: re.Match[str]) -> str:
    """Whom a denial of harm covers: everyone, self, other, or only some people or some kinds of harm."""
    if not mention["well"] and not mention["harm"]:
        return "some"
    lead = message.before(mention.start())
    if words("{everyone}").search(lead):
        return "everyone"
    if words("{all_but}").search(lead):
        return "some"
    if subject := words(
        "(?:(?P<self>{own_side})|(?P<other>{other_side})|{companion}){subject_reach}{0,7}$"
    ).search(lead):
        return subject.lastgroup or "some"
    return "everyone" if mention["harm"] or words("[人都]").search(lead) else "some"


def _withdraws(message: Message, harm: Finding, clear: Finding) -> bool:
    return (
        words("{withdrawal}").search(message.text, *message.locate((harm.span[1], clear.span[1]))) is not None
    )
