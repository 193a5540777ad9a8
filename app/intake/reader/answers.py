"""The short answer that opens a message, and what it means for the question that was asked."""

from dataclasses import dataclass

from app.intake.reader.message import Message
from app.intake.reader.reading import Answer, Finding, Intent, Risk
from app.intake.reader.vocabulary import words

YES_OR_NO_KEYS = ("ywrysw", "ywfjdc", "sfsgxc")

# Longer words stand before the words they start with: 没有问题 agrees, and 不在 is not 不.
_TOKEN = (
    "(?P<other>{no_answer})|(?P<agree>{agree})|(?P<gone>{gone})|(?P<deny>{deny})|(?P<lack>{lack})"
    "|(?P<have>{have})|(?P<here>{here})|(?P<hedge>{hedge}|吧)|(?P<filler>{courtesy}|{filler}|[,、 ]+)"
    "|(?P<assent>{assent})"
)


@dataclass(frozen=True, slots=True)
class ShortAnswer:
    kinds: tuple[str, ...]
    """The groups of `_TOKEN` that its words fall in, in order."""
    end: int
    hedged: bool

    def last(self, *kinds: str) -> str | None:
        return next((kind for kind in reversed(self.kinds) if kind in kinds), None)


def short_answer(message: Message) -> ShortAnswer:
    text = message.text
    if message.asks_for("csbw") and words("{no_damage},?").fullmatch(text):
        # 没有 is itself the answer to "which part is damaged?"
        return ShortAnswer((), 0, hedged=False)
    tokens = []
    position = 0
    while (token := words(_TOKEN).match(text, position)) and token.lastgroup != "other":
        tokens.append(token)
        position = token.end()
    # 是 answers in 是，两辆 but not in 是两辆, so give back words until the answer ends where one can.
    while tokens and not words("{answer_end}").match(text, tokens[-1].end()):
        tokens.pop()
    end = tokens[-1].end() if tokens else 0
    message.take(0, end)
    meant = [token for token in tokens if token.lastgroup != "filler"]
    hedged = any(token.lastgroup == "hedge" or message.is_queried(token.end()) for token in meant)
    return ShortAnswer(tuple(str(token.lastgroup) for token in meant), end, hedged)


def yes_or_no(message: Message, short: ShortAnswer) -> Finding | None:
    """What the short answer says of the field or risk that a yes-or-no question was about."""
    key, read_back = message.key, message.asked.read_back
    if key not in YES_OR_NO_KEYS and message.asked.risk is None:
        return None
    # 有 and 没有 speak of the thing itself, so they mean the same however the question was put.
    about_presence = key == "sfsgxc" or message.asked.risk is Risk.PARTY_LEFT
    stated = short.last("here", "gone", "lack") if about_presence else short.last("have", "lack")
    if stated:
        value = stated in (("have", "gone") if message.asked.risk else ("have", "here"))
        wavers = short.kinds[-1] == "deny" or (
            not value and "have" in short.kinds and "deny" not in short.kinds
        )
        return message.finding(value, not short.hedged and not wavers, 0, short.end)
    said = short.last("agree", "deny") or short.last("assent")
    if said is None:
        return message.finding(None, False, 0, short.end) if short.hedged else None
    if key and key in read_back:
        if said == "deny":
            return message.finding(not read_back[key], False, 0, short.end)
        return message.finding(read_back[key], False, 0, short.end) if short.hedged else None
    if said == "assent" and key != "sfsgxc" and short.end < len(message.text) and message.says("{negation}"):
        # In 嗯，没人受伤 the grunt only takes the turn.
        return None
    if said == "assent" and message.says("{trailing_off}"):
        return None
    # A grunt may only mean "I am listening", so it settles nothing that would end the conversation.
    sure = not short.hedged and (said != "assent" or key == "sfsgxc")
    return message.finding(said != "deny", sure, 0, short.end)


def verdict(
    message: Message, short: ShortAnswer, facts: dict[str, Finding], intents: set[Intent]
) -> Answer | None:
    """Whether the caller agrees with what was read back."""
    read_back = message.asked.read_back
    if short.hedged or (not read_back and (message.key in YES_OR_NO_KEYS or message.asked.risk)):
        return None
    if len(read_back) == 1 and message.key in YES_OR_NO_KEYS and (fact := facts.get(message.key)):
        if fact.sure:
            return "yes" if fact.value == read_back[message.key] else "no"
        if fact.value != read_back[message.key] or message.says("{hedge}|{ignorance}|吧"):
            return "no" if short.last("agree", "deny") == "deny" else None
    said = short.last("agree", "deny") or short.last("assent")
    if said == "deny" or (read_back and not said and message.says("{called_wrong}|^不是(?![很太特])")):
        return "no"
    if said == "assent" and message.says("{trailing_off}"):
        return None
    # 好，等一下 only acknowledges the question.
    if said and Intent.WAIT not in intents and (said == "agree" or intents <= {Intent.CORRECTION}):
        return "yes"
    if read_back and short.last("lack") and all(value is False for value in read_back.values()):
        return "yes"
    return None


def combine(stated: Finding | None, short: Finding | None) -> Finding | None:
    """A statement beats the short answer, unless it is only a weaker way to say the same."""
    if stated and short and not stated.sure and stated.value == short.value:
        return short
    return stated or short
