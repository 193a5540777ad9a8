"""What a stream's erasures cover. It needs only clear data, and no forged value makes it fail."""

from collections.abc import Iterable

from projections.envelope import Envelope
from projections.events.custody import ConversationsErased
from projections.events.drafts import DraftsOpened, DraftsRequested
from projections.events.session import ConversationStarted, SessionErased

ERASURES = (SessionErased.type, ConversationsErased.type)
NAMES_CONVERSATION = (ConversationStarted.type, DraftsOpened.type, DraftsRequested.type)
"""What follows one of these, up to the next, is about the conversation that it names."""


def erased_keys(envelopes: Iterable[Envelope]) -> dict[int, int]:
    """For each data key that an erasure covers, the seq of the first one that does."""
    erased: dict[int, int] = {}
    kept: set[int] = set()
    for envelope in envelopes:
        if envelope.type in ERASURES:
            covered = kept if envelope.type == SessionErased.type else kept & keys_listed(envelope)
            erased |= dict.fromkeys(covered, envelope.seq)
            kept = kept - covered
        if envelope.key_commitment is not None:
            kept.add(envelope.seq)
    return erased


def erased_conversations(envelopes: Iterable[Envelope]) -> dict[int, int]:
    """For each conversation that an erasure covers, the seq of the first one that does."""
    erased: dict[int, int] = {}
    kept: set[int] = set()
    for envelope in envelopes:
        if envelope.type in ERASURES:
            covered = kept if envelope.type == SessionErased.type else _listed(envelope, "conversations")
            erased = dict.fromkeys(covered, envelope.seq) | erased
            kept = kept - covered
        elif number := conversation_named(envelope):
            kept.add(number)
    return erased


def conversations_by_key(envelopes: Iterable[Envelope]) -> dict[int, set[int]]:
    """Whose words each data key seals. Only drafts from an older release share a key."""
    sealed: dict[int, set[int]] = {}
    numbers: set[int] = set()
    for envelope in envelopes:
        if envelope.key_commitment is not None:
            named = conversation_named(envelope)
            # A key that starts in the middle of a conversation goes on with it.
            numbers = sealed[envelope.seq] = set() if named else set(numbers)
        if number := conversation_named(envelope):
            numbers.add(number)
    return sealed


def keys_listed(envelope: Envelope) -> set[int]:
    """Those that a partial erasure destroys."""
    return _listed(envelope, "keys") if envelope.type == ConversationsErased.type else set()


def has_partial_erasure(envelopes: Iterable[Envelope]) -> bool:
    return any(envelope.type == ConversationsErased.type for envelope in envelopes)


def conversation_named(envelope: Envelope) -> int | None:
    if envelope.type not in NAMES_CONVERSATION or not isinstance(envelope.data, dict):
        return None
    number = envelope.data.get("conversation")
    return number if isinstance(number, int) else None


def _listed(envelope: Envelope, name: str) -> set[int]:
    members = envelope.data.get(name) if isinstance(envelope.data, dict) else None
    return {each for each in members if isinstance(each, int)} if isinstance(members, list) else set()
