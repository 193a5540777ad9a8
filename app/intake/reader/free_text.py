"""Free text is a slice of the caller's own words. This is what the kinds of slice have in common."""

from app.intake.fields import FIELDS
from app.intake.reader.message import Message
from app.intake.reader.reading import Finding
from app.intake.reader.stance import is_supposed
from app.intake.reader.vocabulary import words
from app.intake.text import Span


def read_uncued(message: Message) -> Finding | None:
    """The answer to a question for free text, when nothing in it shows that it is one."""
    spans = statements(message)
    if not spans or message.key not in FIELDS or not FIELDS[message.key].free_text:
        return None
    start = skipped("{answer_lead}", message.text, *spans[0])
    end = trimmed(message, *spans[-1])[1]
    said = message.text[start:end]
    if words("{says_nothing}").fullmatch(said) or not words("[一-鿿a-z]{2}").search(said):
        return None
    return sliced(message, message.key, (start, end), sure=False)


def statements(message: Message) -> list[Span]:
    """The unread stretches that are not suppositions."""
    return [
        span for span in message.stretches() if not is_supposed(message, min(span[0] + 3, span[1]), span[1])
    ]


def skipped(template: str, text: str, start: int, end: int) -> int:
    """Where `text[start:end]` goes on after its lead-ins."""
    lead = words(f"(?:{template})*+").match(text, start, end)
    return lead.end() if lead else start


def trimmed(message: Message, start: int, end: int) -> Span:
    tail = words("{trailing}+$").search(message.text, max(start, end - 8), end)
    return start, tail.start() if tail else end


def joined(message: Message, spans: list[Span], reach: int) -> list[Span]:
    """Spans of adjacent clauses as one, with up to `reach` characters of lead-in between them.

    A correction drops all that came before it.
    """
    runs: list[Span] = []
    for start, end in spans:
        gap = message.text[runs[-1][1] : start] if runs else ""
        if words("{correction}").search(gap):
            runs = [(start, end)]
        elif runs and words(f"[^,]{{0,2}},*[^,]{{0,{reach}}}").fullmatch(gap):
            runs[-1] = runs[-1][0], end
        else:
            runs.append((start, end))
    return runs


def sliced(message: Message, key: str, span: Span, sure: bool = True) -> Finding | None:
    if span[0] >= span[1]:
        return None
    try:
        return message.finding(FIELDS[key].parse(message.typed(*span)), sure, *span)
    except ValueError:
        return None
