"""Runs each part of the reader over a message, from the most exact forms to the loosest."""

from collections.abc import Mapping
from datetime import datetime
from typing import TypeVar

from app.intake.reader.answers import ShortAnswer, combine, short_answer, verdict, yes_or_no
from app.intake.reader.free_text import read_damage, read_description, read_place, read_uncued
from app.intake.reader.injury import read_injury
from app.intake.reader.intents import read_disputed, read_intents, read_unavailable
from app.intake.reader.message import Message
from app.intake.reader.names import read_names
from app.intake.reader.numbers import read_numbers
from app.intake.reader.reading import Asked, Finding, Intent, Reading, Risk
from app.intake.reader.risks import read_risks
from app.intake.reader.scene import read_scene
from app.intake.reader.vehicles import read_count, read_non_motor
from app.intake.reader.vocabulary import words
from app.intake.time import read_time
from app.intake.time.evidence import TimeEvidence

_Key = TypeVar("_Key")
_UNPROMPTED = Asked()


def read(text: str, observed_at: datetime, asked: Asked = _UNPROMPTED) -> Reading:
    """What a caller's message says, as the answer to `asked`. It is pure, and raises for no text."""
    message = Message(text, asked)
    short = short_answer(message)
    answered = yes_or_no(message, short)
    facts = read_numbers(message)
    time = _time(message, observed_at, facts)
    facts |= _present({"jdcsl": read_count(message)})
    circumstances, risks = _circumstances(message, answered)
    facts |= circumstances
    intents = read_intents(message)
    bare = _is_bare(message, short, facts, time)
    # Markup and orders to the model may state an injury, but never become a field's text.
    if not bare and not message.says("{not_testimony}"):
        facts |= _wording(message, time)
        agreed = short.last("agree", "assent") and asked.read_back
        if not (facts or risks or time or agreed or intents - {Intent.CORRECTION}):
            facts |= _present({str(message.key): read_uncued(message)})
    given = {key for key, finding in facts.items() if finding.value is not None} | (
        {"sgfssj"} if time else set()
    )
    disputed = read_disputed(message) - given if Intent.CORRECTION in intents else set()
    return Reading(
        facts=facts,
        time=time,
        risks=risks,
        answer=verdict(message, short, facts) or ("no" if disputed and asked.read_back else None),
        intents=frozenset(intents),
        unavailable=frozenset(read_unavailable(message) - given if Intent.DONT_KNOW in intents else ()),
        disputed=frozenset(disputed),
        bare=bare,
    )


def _time(message: Message, observed_at: datetime, numbers: dict[str, Finding]) -> TimeEvidence | None:
    text = message.original
    for start, end in (number.span for number in numbers.values()):
        text = text[:start] + "," * (end - start) + text[end:]
    return read_time(text, observed_at, asked=message.key == "sgfssj", within=message.asked.within)


def _circumstances(
    message: Message, answered: Finding | None
) -> tuple[dict[str, Finding], dict[Risk, Finding]]:
    """The yes-or-no facts and the risks. A short answer goes to the one that was asked about."""
    short = {message.asked.risk or message.key: answered}
    at_scene, party_left = read_scene(message)
    facts = {
        "ywrysw": read_injury(message, short.get("ywrysw")),
        "ywfjdc": read_non_motor(message, short.get("ywfjdc")),
        "sfsgxc": combine(at_scene, short.get("sfsgxc")),
    }
    risks: dict[Risk, Finding | None] = {Risk.PARTY_LEFT: party_left, **read_risks(message)}
    if risk := message.asked.risk:
        risks[risk] = combine(risks.get(risk), answered)
    return _present(facts), _present(risks)


def _wording(message: Message, time: TimeEvidence | None) -> dict[str, Finding]:
    """The fields whose value is the caller's own words."""
    unread = message.unread
    when = [Finding(None, False, time.span)] if time else []
    for finding in when:
        message.take(*message.locate(finding.span))
    details = _present({"sgdd": read_place(message)}) | read_damage(message)
    for detail in details.values():
        message.take(*message.locate(detail.span))
    names = read_names(message)
    # A description may run through the time, the place and the damage.
    message.unread = unread
    for name in names.values():
        message.take(*message.locate(name.span))
    return details | names | _present({"sgyy": read_description(message, [*when, *details.values()])})


def _is_bare(
    message: Message, short: ShortAnswer, facts: dict[str, Finding], time: TimeEvidence | None
) -> bool:
    if any(not finding.sure for finding in facts.values()) or facts.keys() - {message.key}:
        return False
    rest = list(message.text)
    spans = [finding.span for key, finding in facts.items() if not isinstance(finding.value, bool)]
    if time and time.sure and time.interval and message.key == "sgfssj":
        spans.append(time.span)
    for start, end in [(0, short.end), *map(message.locate, spans)]:
        rest[start:end] = "," * (end - start)
    return bool(message.text.strip(",")) and not words("{small_talk}").sub("", "".join(rest))


def _present(findings: Mapping[_Key, Finding | None]) -> dict[_Key, Finding]:
    return {key: finding for key, finding in findings.items() if finding}
