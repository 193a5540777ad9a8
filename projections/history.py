"""Opens a stream for an auditor: every event is shown as far as it can be, however damaged the log is."""

import json
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from cryptography.exceptions import InvalidTag

from projections.codec import DataKeys
from projections.envelope import Envelope
from projections.erasure import erased_keys
from projections.events import Event, Recorded, UnknownEvent, event_from
from projections.events.base import Json
from projections.sealing import commitment_to, unseal

Withheld = Literal["masked", "erased", "unreadable"]
"""Why sealed content is not shown. Unreadable: it, or its key, is damaged or missing."""


class Unreadable(Event):
    """Stands in for a stored event that this release cannot parse. Folds pass over it."""

    type = "unreadable"


@dataclass(frozen=True, slots=True)
class Entry:
    envelope: Envelope
    recorded: Recorded
    sealed: Json | None
    """The sealed part as it was stored, if it is open."""
    withheld: Withheld | None

    @property
    def seq(self) -> int:
        return self.envelope.seq

    @property
    def event(self) -> Event:
        return self.recorded.event


def open_history(
    envelopes: Sequence[Envelope], keys: DataKeys | None, *, kept: Collection[int]
) -> Iterator[Entry]:
    """With no keys it is masked. `kept` are the seqs whose data keys still exist, open or not."""
    erased = erased_keys(envelopes)
    key_seq, key = 0, None
    for envelope in envelopes:
        if envelope.key_commitment is not None:
            key_seq, key = envelope.seq, keys.get(envelope.seq) if keys else None
            if key and commitment_to(key) != envelope.key_commitment:
                key = None
        sealed = _opened(envelope, key)
        withheld: Withheld | None
        if envelope.sealed is None or sealed is not None:
            withheld = None
        elif key_seq in kept:
            withheld = "masked" if keys is None else "unreadable"
        else:
            withheld = "erased" if key_seq in erased else "unreadable"
        recorded = Recorded(envelope.seq, envelope.recorded_at, envelope.actor, _parsed(envelope, sealed))
        yield Entry(envelope, recorded, sealed, withheld)


def _opened(envelope: Envelope, key: bytes | None) -> Json | None:
    if envelope.sealed is None or key is None:
        return None
    try:
        return dict(json.loads(unseal(envelope.sealed, key, envelope.stream, envelope.seq)))
    except (InvalidTag, ValueError):
        return None


def _parsed(envelope: Envelope, sealed: Json | None) -> Event:
    try:
        return event_from(envelope.type, envelope.version, envelope.data, sealed)
    except (UnknownEvent, ValueError, TypeError):
        return Unreadable()
