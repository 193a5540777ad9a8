"""The service's signatures, and the receipts that carry them."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import rfc8785
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from projections.canonical import canonical
from projections.envelope import Envelope

PublicKeys = Mapping[str, Ed25519PublicKey]
"""By key id."""
Statement = tuple[Any, ...]
"""What is signed. It starts with a tag, so that one kind of statement cannot pass for another."""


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

    def is_signed_by(self, keys: PublicKeys) -> bool:
        return is_signed(head_statement(self.stream, self.seq, self.hash), self.key_id, self.signature, keys)


class Signer:
    def __init__(self, seed: bytes) -> None:
        self._private_key = Ed25519PrivateKey.from_private_bytes(seed)
        self.public_key = self._private_key.public_key()
        self.key_id = key_id_of(self.public_key)

    def sign(self, statement: Statement) -> bytes:
        return self._private_key.sign(canonical(_message(statement, self.key_id)))


def is_signed(statement: Statement, key_id: str, signature: bytes, keys: PublicKeys) -> bool:
    try:
        keys[key_id].verify(signature, rfc8785.dumps(_message(statement, key_id)))
    except (KeyError, InvalidSignature, rfc8785.CanonicalizationError):
        return False
    return True


def head_statement(stream: str, seq: int, head: bytes) -> Statement:
    return "claimlog/head/1", stream, seq, head.hex()


def key_id_of(key: Ed25519PublicKey) -> str:
    return hashlib.sha256(key.public_bytes_raw()).hexdigest()[:12]


def by_key_id(keys: Iterable[Ed25519PublicKey]) -> PublicKeys:
    return {key_id_of(key): key for key in keys}


def _message(statement: Statement, key_id: str) -> list[Any]:
    tag, *parts = statement
    return [tag, key_id, *parts]
