"""What the caller wants other than to give facts, and the fields they cannot give or call wrong."""

from app.intake.reader.answers import ShortAnswer
from app.intake.reader.message import Message
from app.intake.reader.parties import owner, party_of
from app.intake.reader.reading import Intent
from app.intake.reader.stance import is_supposed
from app.intake.reader.vocabulary import words

_REQUESTS = {
    Intent.HUMAN: "{wants_human}",
    Intent.REPEAT: "{wants_repeat}",
    Intent.WAIT: "{wants_to_wait}",
    Intent.DONT_KNOW: "{cannot_tell}",
}
_LABEL = (
    "(?P<hphm>{plate_label})|(?P<sfzmwh>{id_label})|(?P<sjwh>{mobile_label})|(?P<xm>{name_label})"
    "|(?P<csbw>{damage_label})|(?P<sgfssj>{time_label})|(?P<sgdd>{place_label})|(?P<sgyy>{description_label})"
    "|(?P<jdcsl>{count_label})|(?P<ywrysw>{injury_label})|(?P<ywfjdc>非机动车)|(?P<sfsgxc>现场)"
)
_PARTY_KINDS = ("hphm", "sfzmwh", "sjwh", "xm", "csbw")
_OTHERS_DETAILS = frozenset({"xm2", "sfzmwh2", "sjwh2"})


def read_intents(message: Message) -> set[Intent]:
    intents = set()
    for intent, template in _REQUESTS.items():
        for said in message.find(template):
            declined = words("{declining}$").search(message.before(said.start()))
            if intent is not Intent.HUMAN or not (declined or is_supposed(message, *said.span())):
                intents.add(intent)
            message.take(said.start() - len(declined[0] if declined else ""), said.end())
    for said in words("{courtesy}|{correction_marker}").finditer(message.unread):
        message.take(*said.span())
    for start, end in message.stretches():
        if (
            end - start > 1
            and message.in_question(end)
            and (words("{question}").search(message.text, start, end) or message.is_queried(end))
        ):
            intents.add(Intent.SIDE_QUESTION)
            # With no punctuation, a statement may run on into the question.
            opening = words("{question_opening}").search(message.text, start, end)
            message.take(opening.start() if opening else start, end)
    if message.text in ("啊,", "嗯,") and message.is_queried(1):
        intents.add(Intent.REPEAT)
    if message.says("{correction}"):
        intents.add(Intent.CORRECTION)
    return intents


def read_unavailable(message: Message, short: ShortAnswer, intents: set[Intent]) -> set[str]:
    asked = message.asked.key if party_of(message.asked.key) and not message.asked.read_back else None
    # 没有 to a question for the other driver's number means that the caller does not have it.
    lacking = short.kinds == ("lack",) and short.end == len(message.text)
    keys = {asked} if asked and lacking and asked in _OTHERS_DETAILS else set()
    for said in message.find("{cannot_tell}") if Intent.DONT_KNOW in intents else ():
        start, end = message.clause(said.start())
        named = _named(message, start, end) or (_named(message, *message.clause(start - 1)) if start else {})
        withheld = words("{withheld}").search(said[0])
        if named:
            keys |= {
                f"{kind}{2 if withheld else owner(message, at, at).party}"
                for kind, at in named.items()
                if kind in _PARTY_KINDS
            }
        elif words("{all_details}").search(message.text, start, end) and message.says("{other_side}"):
            keys |= _OTHERS_DETAILS
        elif asked and not words("{question}").search(message.text, said.end(), end):
            theirs = words("{other_side}的").search(message.text, start, said.start())
            keys.add(asked[:-1] + "2" if theirs else asked)
    return keys


def read_disputed(message: Message) -> set[str]:
    clauses = {message.clause(said.start()) for said in message.find("{called_wrong}")}
    return {key for clause in clauses for key in read_named(message, *clause)}


def read_named(message: Message, start: int, end: int) -> set[str]:
    keys: set[str] = set()
    for kind, at in _named(message, start, end).items():
        if kind not in _PARTY_KINDS:
            keys.add(kind)
            continue
        whose = owner(message, at, at)
        read_back = {key for key in message.asked.read_back if key[:-1] == kind}
        keys |= read_back if read_back and not whose.named else {f"{kind}{whose.party}"}
    return keys


def _named(message: Message, start: int, end: int) -> dict[str, int]:
    """The fields that a stretch names and gives no value for, each with where its label ends."""
    labels = words(_LABEL).finditer(message.text, start, end)
    return {
        str(label.lastgroup): label.end()
        for label in labels
        if not words("{a_value_follows}").match(message.text, label.end())
    }
