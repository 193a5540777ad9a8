"""Whether the caller affirms, denies or doubts something that they mention."""

from app.intake.reader.message import Message
from app.intake.reader.reading import Finding
from app.intake.reader.vocabulary import is_known_lead, words


def stance(message: Message, start: int, end: int) -> Finding | None:
    """Whether the thing at `start:end` is so. None if it is only supposed or asked about."""
    before, after = message.before(start), message.after(end)
    if is_supposed(message, start, end):
        return None
    if words("{ignorance_before}$").search(before) or words(".{0,6}{ignorance}$").match(after):
        return message.finding(None, False, start, end)
    if words("{whether}$").search(before) or words("{asking}").match(after):
        return None
    sure = not is_in_doubt(message, start, end)
    if negation := words("{negation}{negation_reach}{0,6}$").search(before):
        doubled = words("{second_negation}$").search(before, 0, negation.start()) is not None
        return message.finding(doubled, sure and not doubled, start - len(negation[0]), end)
    if negation := words("{negation_after}").match(after):
        return message.finding(False, sure, start, end + negation.end())
    return message.finding(True, sure, start, end)


def is_supposed(message: Message, start: int, end: int) -> bool:
    return bool(
        words("{supposing}$").search(message.before(start)) or words("了?的话").match(message.after(end))
    )


def is_bystander(message: Message, start: int, end: int) -> bool:
    """Whether a vehicle was only seen or avoided, and so may have had no part in the accident."""
    return bool(
        words("{bystander}$").search(message.before(start)) or words("{passing_by}").match(message.after(end))
    )


def is_party(message: Message, start: int, end: int) -> bool:
    """Whether a vehicle's clause tells of contact or names it as a party, unlike 路上电瓶车太多了."""
    before, after = message.before(start), message.after(end)
    named = is_known_lead(before, "party") and words("{after_a_party}").match(after)
    return bool(
        named or words("{contact}").search(before + message.text[start:end] + after.partition("说")[0])
    )


def is_of_another_occasion(message: Message, start: int) -> bool:
    return words("{another_occasion}$").search(message.before(start)) is not None


def is_in_doubt(message: Message, start: int, end: int) -> bool:
    """Whether something is hedged, doubted as an afterthought, or told of some other day."""
    if is_of_another_occasion(message, start) or words("{second_thought}").match(message.text, end):
        return True
    if words("{correction_marker}.{0,20}应该是$").search(message.earlier(start)):
        # 不对，应该是1028 says what it ought to be, but 不对，应该是没事 is still a guess.
        return message.text.startswith(("没", "有"), start)
    return bool(
        words("{hedge}.{0,7}$").search(message.before(start))
        or words("{hedge}").search(message.text, start, end)
        or words("{hedge_after}").match(message.text, end)
    )
