"""Checks that stored events are the ones that the service wrote."""

from collections.abc import Iterable

from projections.envelope import FORMAT, Envelope, hash_of
from projections.signing import PublicKeys, Receipt


class BrokenChain(Exception):
    def __init__(self, seq: int, reason: str) -> None:
        super().__init__(f"event {seq}: {reason}")
        self.seq = seq
        self.reason = reason


def check_chain(
    stream: str,
    envelopes: Iterable[Envelope],
    keys: PublicKeys,
    *,
    after: Envelope | None = None,
    every_signature: bool = True,
    quick: bool = False,
) -> None:
    """Raise BrokenChain at the first bad event. The events follow `after`, or start the stream.

    The last signature vouches for all before it. Checking every one also finds where a forgery starts.
    """
    previous = after
    for envelope in envelopes:
        _check_link(stream, envelope, previous, quick)
        if every_signature and (envelope.key_id is not None or envelope.signature is not None):
            _check_signature(envelope, keys)
        previous = envelope
    if previous is not None and previous is not after:
        _check_signature(previous, keys)


def _check_link(stream: str, envelope: Envelope, previous: Envelope | None, quick: bool) -> None:
    seq = previous.seq + 1 if previous else 1
    if envelope.seq != seq or envelope.stream != stream:
        raise BrokenChain(seq, "the event is missing or out of place")
    if envelope.format != FORMAT:
        raise BrokenChain(seq, f"this release does not know envelope format {envelope.format}")
    try:
        matches = envelope.hash == hash_of(envelope, previous.hash if previous else None, quick=quick)
    except (ValueError, TypeError, RecursionError):
        matches = False
    if not matches:
        raise BrokenChain(seq, "the hash does not match the event")


def _check_signature(envelope: Envelope, keys: PublicKeys) -> None:
    if envelope.key_id is None or envelope.signature is None:
        raise BrokenChain(envelope.seq, "the signature or its key id is missing")
    if envelope.key_id not in keys:
        raise BrokenChain(envelope.seq, "it is signed by an unknown key")
    if not Receipt.of(envelope).is_signed_by(keys):
        raise BrokenChain(envelope.seq, "the signature does not match")
