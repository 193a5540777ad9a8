"""What happened."""

from app.intake.reader.free_text import joined, skipped, sliced, statements, trimmed
from app.intake.reader.message import Message, overwritten
from app.intake.reader.reading import Finding
from app.intake.reader.vocabulary import words
from app.intake.text import Span


def read_description(message: Message, details: list[Span]) -> Finding | None:
    """`details` are the time, the place and the damage, which a description may hold but not consist of."""
    text = overwritten(message.unread, details, "_")
    if not words("{collision}").search(text):
        return None
    spans, crashes = [], []
    for start, end in statements(message):
        clause = text[start:end]
        span = trimmed(message, skipped("{description_lead}", text, start, end), end)
        if span[0] >= span[1] or words("{no_description}$|{retracted_clause}").match(clause):
            continue
        crash = words("{collision}").search(text, *span)
        if crash and not words("(?:{negation}|{supposing})$").search(text, start, crash.start()):
            crashes.append(span[0])
            spans.append(span)
        elif words("{manoeuvre}").search(clause) or (message.key == "sgyy" and clause.strip("_在我")):
            spans.append(span)
    for start, end in joined(message, spans, reach=4):
        says_how = not words("{only_a_crash}").fullmatch(text, start, end)
        if says_how and any(start <= crash < end for crash in crashes):
            return sliced(message, "sgyy", (start, end))
    return None
