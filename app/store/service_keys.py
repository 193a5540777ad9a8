"""The service's own secrets: the signing seed, and the key of searchable digests."""

import hmac
import os
from base64 import urlsafe_b64encode
from dataclasses import dataclass, field

from sqlalchemy import select
from sqlalchemy.dialects.postgresql import insert

from app.errors import SetupError
from app.store.database import Database
from app.store.keyring import CannotUnwrap, Keyring, Wrapped
from app.store.schema import events, service_keys
from projections.signing import PublicKeys, Signer, by_key_id

_SIGNING = "signing/1"
_DIGEST = "digest/1"


@dataclass(frozen=True, slots=True)
class ServiceKeys:
    signer: Signer
    public_keys: PublicKeys
    """Derived from the wrapped seeds. A table of public keys would be the database owner's to forge."""
    digest_key: bytes = field(repr=False)

    def digest(self, *parts: str) -> str:
        """Stands in for a client's string in the clear. It is of no use without the key."""
        mac = hmac.digest(self.digest_key, "\0".join(parts).encode(), "sha256")
        return urlsafe_b64encode(mac[:15]).decode()


async def load_service_keys(database: Database, keyring: Keyring) -> ServiceKeys:
    """Makes them in an empty database. Of several processes that start at once, the first wins."""
    if not await database.query(select(events.c.seq).limit(1)):
        fresh = [(name, *keyring.wrap(os.urandom(32), name)) for name in (_SIGNING, _DIGEST)]
        await database.query(insert(service_keys).values(fresh).on_conflict_do_nothing())
    rows = await database.query(select(service_keys))
    try:
        secrets = {name: keyring.unwrap(Wrapped(*wrapped), name) for name, *wrapped in rows}
    except CannotUnwrap as error:
        raise SetupError(f"AGENT_MASTER_KEY does not open this database's signing key: {error}.") from None
    if not {_SIGNING, _DIGEST} <= secrets.keys():
        raise SetupError("The database has events, but its service_keys are gone. Restore that table.")
    signer = Signer(secrets[_SIGNING])
    return ServiceKeys(signer, by_key_id([signer.public_key]), secrets[_DIGEST])
