"""An event as it is stored, and its hash. The format is permanent: see docs/log-format.md."""

import hashlib
from base64 import b64encode
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

import rfc8785

from projections.canonical import canonical

FORMAT = 1
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class Envelope:
    stream: str
    seq: int
    format: int
    type: str
    version: int
    recorded_at: datetime
    actor: str
    data: dict[str, Any]
    sealed: bytes | None
    key_commitment: bytes | None
    """Set on the event that brings a new data key into use."""
    key_id: str | None
    """Set on the last event of an append. It is hashed, so a signature cannot be removed unseen."""
    hash: bytes
    signature: bytes | None


def hash_of(envelope: Envelope, previous: bytes | None, *, quick: bool = False) -> bytes:
    """Raises ValueError for data that the format does not allow. A verifier leaves `quick` off."""
    parts = [
        f"claimlog/event/{envelope.format}",
        None if previous is None else previous.hex(),
        envelope.stream,
        envelope.seq,
        envelope.type,
        envelope.version,
        microseconds(envelope.recorded_at),
        envelope.actor,
        envelope.data,
        None if envelope.sealed is None else b64encode(envelope.sealed).decode(),
        None if envelope.key_commitment is None else envelope.key_commitment.hex(),
        envelope.key_id,
    ]
    return hashlib.sha256(canonical(parts, _strictly) if quick else _strictly(parts)).digest()


def microseconds(instant: datetime) -> int:
    return (instant - _EPOCH) // timedelta.resolution


def from_microseconds(count: int) -> datetime:
    return _EPOCH + timedelta(microseconds=count)


def _strictly(parts: Any) -> bytes:
    _refuse_floats(parts)
    return rfc8785.dumps(parts)


def _refuse_floats(value: Any) -> None:
    """RFC 8785 writes 1, 1.0 and 1.00000000000000001 alike, and SQL would read them as three values."""
    if isinstance(value, float):
        raise ValueError("clear data holds no floats")
    if isinstance(value, dict | list):
        for member in value.values() if isinstance(value, dict) else value:
            _refuse_floats(member)
