"""Encrypts the personal part of an event. Destroying the data key erases it."""

import hashlib
import os
import zlib

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

_NONCE_BYTES = 12
_RAW_DEFLATE = -15
_LOOKAHEAD = 262
"""The part of its window that zlib does not refer back to."""


def new_data_key() -> bytes:
    return os.urandom(32)


def commitment_to(data_key: bytes) -> bytes:
    """AES-GCM alone would let one ciphertext open to different words under two crafted keys."""
    return hashlib.sha256(b"claimlog/data-key/1" + data_key).digest()


def seal(content: bytes, data_key: bytes, stream: str, seq: int) -> bytes:
    # With its default window, zlib spends longer on clearing 256 KB than on a message.
    bits = min(max((len(content) + _LOOKAHEAD).bit_length(), 10), -_RAW_DEFLATE)
    packer = zlib.compressobj(wbits=-bits, memLevel=bits - 6)
    return encrypt(packer.compress(content) + packer.flush(), data_key, _place(stream, seq))


def unseal(sealed: bytes, data_key: bytes, stream: str, seq: int) -> bytes:
    """Raises ValueError if it does not open."""
    try:
        return zlib.decompress(decrypt(sealed, data_key, _place(stream, seq)), wbits=_RAW_DEFLATE)
    except (InvalidTag, zlib.error):
        raise ValueError("the sealed part does not open") from None


def encrypt(content: bytes, key: bytes, bound_to: str) -> bytes:
    nonce = os.urandom(_NONCE_BYTES)
    return nonce + AESGCM(key).encrypt(nonce, content, bound_to.encode())


def decrypt(box: bytes, key: bytes, bound_to: str) -> bytes:
    """Raises `cryptography.exceptions.InvalidTag` for another key, another place or a changed byte."""
    return AESGCM(key).decrypt(box[:_NONCE_BYTES], box[_NONCE_BYTES:], bound_to.encode())


def _place(stream: str, seq: int) -> str:
    return f"claimlog/sealed/1/{stream}/{seq}"
