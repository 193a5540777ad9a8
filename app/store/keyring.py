"""The master keys. They live outside the database, and wrap every key inside it."""

import hashlib
from collections.abc import Sequence
from typing import NamedTuple

from cryptography.exceptions import InvalidTag

from projections.sealing import decrypt, encrypt


class Wrapped(NamedTuple):
    master_id: str
    box: bytes


class CannotUnwrap(Exception):
    pass


class Keyring:
    def __init__(self, master_keys: Sequence[bytes]) -> None:
        """The first key wraps. The others only unwrap."""
        self._keys = {_id_of(key): key for key in master_keys}
        self.current_id = _id_of(master_keys[0])

    def wrap(self, secret: bytes, name: str) -> Wrapped:
        """The name is bound in, so one wrapped key cannot be put in another's place."""
        return Wrapped(self.current_id, encrypt(secret, self._keys[self.current_id], name))

    def unwrap(self, wrapped: Wrapped, name: str) -> bytes:
        if wrapped.master_id not in self._keys:
            raise CannotUnwrap(
                f"it is wrapped by master key {wrapped.master_id}, which is not in the keyring"
            )
        try:
            return decrypt(wrapped.box, self._keys[wrapped.master_id], name)
        except (InvalidTag, ValueError):
            raise CannotUnwrap("it is damaged") from None

    def rewrap(self, wrapped: Wrapped, name: str) -> Wrapped:
        return self.wrap(self.unwrap(wrapped, name), name)


def data_key_name(stream: str, seq: int) -> str:
    return f"data/{stream}/{seq}"


def _id_of(master_key: bytes) -> str:
    return hashlib.sha256(b"claimlog/master-key/1" + master_key).hexdigest()[:12]
