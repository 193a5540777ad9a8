"""Signatures on a stream's head, and the receipts that carry them."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import rfc8785
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from projections.envelope import Envelope

PublicKeys = Mapping[str, Ed25519PublicKey]
"""By key id."""


@dataclass(frozen=True, slots=True)
class Receipt:
    """The service's signed word that `stream` had this hash at this seq."""

    stream: str
    seq: int
    hash: bytes
    key_id: str
    signature: bytes

    @classmethod
    def of(cls, last: Envelope) -> "Receipt":
        if last.key_id is None or last.signature is None:
            raise ValueError("only the last event of an append has a receipt")
        return cls(last.stream, last.seq, last.hash, last.key_id, last.signature)

    def is_signed_by(self, key: Ed25519PublicKey) -> bool:
        try:
            key.verify(self.signature, _statement(self.key_id, self.stream, self.seq, self.hash))
        except InvalidSignature:
            return False
        return True


class Signer:
    def __init__(self, seed: bytes) -> None:
        self._private_key = Ed25519PrivateKey.from_private_bytes(seed)
        self.public_key = self._private_key.public_key()
        self.key_id = key_id_of(self.public_key)

    def sign_head(self, stream: str, seq: int, head: bytes) -> bytes:
        return self._private_key.sign(_statement(self.key_id, stream, seq, head))


def key_id_of(key: Ed25519PublicKey) -> str:
    return hashlib.sha256(key.public_bytes_raw()).hexdigest()[:12]


def by_key_id(keys: Iterable[Ed25519PublicKey]) -> PublicKeys:
    return {key_id_of(key): key for key in keys}


def _statement(key_id: str, stream: str, seq: int, head: bytes) -> bytes:
    return rfc8785.dumps(["claimlog/head/1", key_id, stream, seq, head.hex()])
