"""Number plates, typed or spoken."""

from collections.abc import Iterator

from app.intake.reader.digits import corrected_key, parsed, written
from app.intake.reader.message import Message
from app.intake.reader.parties import Owner, is_given_plainly, owner
from app.intake.reader.reading import Finding
from app.intake.reader.vocabulary import words
from app.intake.values import parse_plate


def read_plates(message: Message) -> dict[str, Finding]:
    return message.settle_by_key(_plates(message))


def _plates(message: Message) -> Iterator[tuple[str, Finding]]:
    plates = list(message.find("{plate}"))
    previous: Owner | None = None
    previous_end = 0
    for said in plates:
        start, end = said.span()
        value = parsed(parse_plate, written(said[0]))
        if value is None and not (message.asks_for("hphm") or "牌" in message.before(start)):
            continue
        message.take(start, end)
        if message.is_retracted(start):
            continue
        whose = owner(message, start, end)
        if whose.named:
            whose = whose if whose.sure else Owner(2, sure=False)
        elif previous:
            corrects = words("{correction}").search(message.text, previous_end, start)
            whose = previous if corrects else Owner(3 - previous.party, sure=len(plates) == 2)
        elif len(plates) == 2 and not message.says("{correction}|{mine}|{other_side}"):
            whose = Owner(1)
        elif meant := corrected_key(message, ("hphm",), value or ""):
            whose = Owner(int(meant[0][-1]), sure=meant[1])
        previous, previous_end = whose, end
        sure = whose.sure and is_given_plainly(message, start, end)
        yield f"hphm{whose.party}", message.finding(value, sure, start, end)
