"""Runs each part of the reader over a message, from the most exact forms to the loosest."""

from collections.abc import Mapping
from datetime import datetime
from typing import TypeVar

from app.intake.reader.answers import ShortAnswer, combine, short_answer, verdict, yes_or_no
from app.intake.reader.count import read_count
from app.intake.reader.damage import read_damage
from app.intake.reader.description import read_description
from app.intake.reader.free_text import read_uncued
from app.intake.reader.injury import read_injury
from app.intake.reader.intents import read_disputed, read_intents, read_named, read_unavailable
from app.intake.reader.message import Message, overwritten
from app.intake.reader.names import read_names
from app.intake.reader.non_motor import read_non_motor
from app.intake.reader.place import read_place
from app.intake.reader.plates import read_plates
from app.intake.reader.reading import Asked, Finding, Intent, Reading, Risk
from app.intake.reader.risks import read_risks
from app.intake.reader.scene import read_scene
from app.intake.reader.tails import read_tails
from app.intake.reader.vocabulary import words
from app.intake.time import TimeEvidence
from app.intake.time.read import time_in

_Key = TypeVar("_Key")
_UNPROMPTED = Asked()


def read(text: str, observed_at: datetime, asked: Asked = _UNPROMPTED) -> Reading:
    """What a caller's message says, as the answer to `asked`. It is pure, and raises for no text."""
    message = Message(text, asked)
    short = short_answer(message)
    facts = read_plates(message) | read_tails(message)
    # The digits of a plate or a tail are no clock time.
    undigited = message.without(number.span for number in facts.values())
    time = time_in(undigited, observed_at, asked=message.key == "sgfssj", within=asked.within)
    circumstances, risks = _circumstances(message, short)
    facts |= circumstances
    intents = read_intents(message)
    bare = _is_bare(message, short, facts, time)
    # Markup and orders to the model may state an injury, but never become a field's text.
    if not bare and not message.says("{not_testimony}"):
        facts |= _wording(message, time)
        agreed = asked.read_back and short.last("agree", "assent")
        if not (facts or risks or time or agreed or intents - {Intent.CORRECTION}):
            facts |= _present({str(message.key): read_uncued(message)})
    understood = bare or facts.keys() - {"sgyy"} or risks or time or intents or asked.read_back
    if message.key == "ywrysw" and message.text and not understood:
        # Whatever answers the question about injury, and is about nothing else, may be about an injury.
        facts["ywrysw"] = message.finding(None, False, 0, len(message.text))
    given = {key for key, fact in facts.items() if fact.value is not None} | ({"sgfssj"} if time else set())
    disputed = read_disputed(message) - given if Intent.CORRECTION in intents else set()
    answer = "no" if disputed and asked.read_back else verdict(message, short, facts, intents)
    if answer == "yes":
        # 对，我没事 says less than was read back, and takes none of it away.
        weaker = {key for key, old in asked.read_back.items() if key in facts and facts[key].value == old}
        facts = {key: fact for key, fact in facts.items() if fact.sure or key not in weaker}
    unavailable = read_unavailable(message, short, intents) - given
    return Reading(
        facts,
        time,
        risks,
        answer,
        frozenset(intents),
        frozenset(unavailable),
        frozenset(disputed),
        bare,
        frozenset(read_named(message, 0, len(message.text))),
    )


def _circumstances(message: Message, short: ShortAnswer) -> tuple[dict[str, Finding], dict[Risk, Finding]]:
    """The count, the yes-or-no facts and the risks. A short answer goes to the one that was asked about."""
    answered = {message.asked.risk or message.key: yes_or_no(message, short)}
    count = read_count(message)
    at_scene, party_left = read_scene(message)
    facts = {
        "jdcsl": count,
        "ywfjdc": read_non_motor(message, answered.get("ywfjdc")),
        "sfsgxc": combine(at_scene, answered.get("sfsgxc")),
        "ywrysw": read_injury(message, answered.get("ywrysw")),
    }
    risks: dict[Risk, Finding | None] = {Risk.PARTY_LEFT: party_left, **read_risks(message)}
    if risk := message.asked.risk:
        risks[risk] = combine(risks.get(risk), answered[risk])
    return _present(facts), _present(risks)


def _wording(message: Message, time: TimeEvidence | None) -> dict[str, Finding]:
    """The fields whose value is the caller's own words."""
    names = read_names(message)
    # A description may run through the time, the place and the damage, so those are taken only for now.
    unread = message.unread
    details = [message.locate(time.span)] if time else []
    message.unread = overwritten(unread, details, ",")
    place = _present({"sgdd": read_place(message)})
    damage = read_damage(message)
    message.unread = unread
    # 保险杠撞坏了 only names the damage, unless it answers for what happened or says who did it.
    tells = message.key == "sgyy" or (message.key not in damage and message.says("[把被]"))
    apart = place if tells else place | damage
    details += [message.locate(detail.span) for detail in apart.values()]
    return names | place | damage | _present({"sgyy": read_description(message, details)})


def _is_bare(
    message: Message, short: ShortAnswer, facts: dict[str, Finding], time: TimeEvidence | None
) -> bool:
    if any(not fact.sure for fact in facts.values()) or facts.keys() - {message.key}:
        return False
    values = [fact.span for fact in facts.values() if not isinstance(fact.value, bool)]
    if time and time.sure and time.interval and message.key == "sgfssj":
        values.append(time.span)
    rest = overwritten(message.text, [(0, short.end), *map(message.locate, values)], ",")
    return bool(message.text.strip(",")) and words("{small_talk}*+").fullmatch(rest) is not None


def _present(findings: Mapping[_Key, Finding | None]) -> dict[_Key, Finding]:
    return {key: finding for key, finding in findings.items() if finding}
