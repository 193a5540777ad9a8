"""Whose name, plate, number or damage the caller is speaking of."""

from dataclasses import dataclass

from app.intake.reader.message import Message
from app.intake.reader.stance import is_in_doubt
from app.intake.reader.vocabulary import is_known_lead, words

_OWNER = "(?P<other>{other_side})|{mine}"


@dataclass(frozen=True, slots=True)
class Owner:
    party: int
    sure: bool = True
    named: bool = False
    """The value's own clause says whose it is."""


def party_of(key: str | None) -> int | None:
    return int(key[-1]) if key and key[-1] in "12" else None


def is_given_plainly(message: Message, start: int, end: int) -> bool:
    """Whether a name or number stands among known words alone, unlike 以前的车牌, 前四位 or 修车要3000.

    No list holds every word that makes it something other than the party's own, so this lists the others.
    """
    before = message.unread[start - len(message.before(start)) : start].rpartition(",")[2]
    after = message.after(end)
    return bool(
        is_known_lead(before, "detail")
        and words("{after_a_detail}").match(after)
        and not words("{not_their_own}").search(before)
        and not message.is_queried(end)
        and not is_in_doubt(message, start, end)
    )


def owner(message: Message, start: int, end: int) -> Owner:
    if said := words(f"{{is_owned_by}}(?:{_OWNER}){{owned_end}}").match(message.after(end)):
        return Owner(2 if said["other"] else 1, named=True)
    before = message.before(start)
    if mentions := list(words(_OWNER).finditer(before)):
        last = mentions[-1]
        # In 我追尾了沪B12345 the plate is the verb's object, and so probably not the speaker's.
        acted_on = words("{collision}|[被和跟与]").search(before, last.end()) is not None
        owned = words("{possessing}").match(before, last.end()) is not None
        return Owner(2 if last["other"] else 1, sure=owned or not acted_on, named=True)
    earlier = message.earlier(start)
    mentions = list(words(_OWNER).finditer(earlier))
    asked = party_of(message.key)
    if not mentions:
        # A caller who opens with a name, and goes on to the other party's, has been giving their own details.
        return Owner(1, sure=False) if asked == 2 and message.says("^{two_names}") else Owner(asked or 1)
    party = 2 if mentions[-1]["other"] else 1
    if words("{a_detail}").match(earlier, mentions[-1].end()):
        return Owner(party)
    if asked:
        return Owner(asked, sure=party <= asked)
    # After 对方追尾了我, the next clause may be about either car.
    only_mine = not any(mention["other"] for mention in mentions)
    only_theirs = all(mention["other"] for mention in mentions) and not words("{collision}").search(earlier)
    return Owner(party, sure=only_mine or only_theirs)
