"""Where the accident happened."""

from app.intake.reader.free_text import joined, skipped, sliced, statements, trimmed
from app.intake.reader.message import Message, blanked
from app.intake.reader.reading import Finding
from app.intake.reader.stance import is_in_doubt
from app.intake.reader.vocabulary import words
from app.intake.text import Span


def read_place(message: Message) -> Finding | None:
    places = [place for stretch in statements(message) if (place := _place(message, *stretch))]
    if not places:
        return None
    span = joined(message, places, reach=3)[0]
    return sliced(message, "sgdd", span, sure=not is_in_doubt(message, *span))


def _place(message: Message, start: int, end: int) -> Span | None:
    """From the 在 before the first place word to the last place word before something happens."""
    text = blanked("{no_place}", message.text[start:end])
    first = words("{place_word}").search(text)
    if first is None or message.is_retracted(start + first.start()):
        return None
    anchors = list(words("{place_anchor}").finditer(text, 0, first.start()))
    begin = anchors[-1].end() if anchors else skipped("{answer_lead}", text, 0, first.start())
    if words("{not_in_a_place_name}").search(text, begin, first.start()):
        return None
    if words("{moving_to}$").search(message.before(start + begin)):
        return None
    action = words("{place_stop}").search(text, first.end())
    named = words("{place_word}{place_tail}*").finditer(
        text, first.start(), action.start() if action else len(text)
    )
    finish = max((word.end() for word in named), default=first.end())
    if message.key == "sgdd":
        return start + begin, start + finish if action else max(
            start + finish, trimmed(message, start, end)[1]
        )
    # Unasked and with no 在, a place has a name, and either fills its clause or leads to an event.
    if anchors or (begin < first.start() and (action or len(text) - finish < 3)):
        return start + begin, start + finish
    return None
