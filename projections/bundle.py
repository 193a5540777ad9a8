"""The evidence bundle: one stream in one JSON file, which anyone with the public key can check."""

from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from typing import Any, Literal, Self

from pydantic import AwareDatetime, Field

from projections.chain import BrokenChain
from projections.envelope import Envelope, microseconds
from projections.portable import Base64, Hex, Portable
from projections.signing import PublicKeys, Receipt, Signer, Statement, is_signed
from projections.verification import StoredStream, Verdict, templates_in, verify


class BundledEvent(Portable):
    seq: int
    format: int
    type: str
    version: int
    recorded_at: AwareDatetime
    actor: str
    data: dict[str, Any]
    sealed: Base64 | None = None
    key_commitment: Hex | None = None
    key_id: str | None = None
    hash: Hex
    signature: Base64 | None = None


class BundledKey(Portable):
    seq: int
    key: Base64 = Field(repr=False)


class Bundle(Portable):
    """It holds no public key, since a forger would put in their own."""

    format: Literal["claimlog/bundle/1"]
    stream: str
    exported_at: AwareDatetime
    events: list[BundledEvent] = Field(min_length=1)
    data_keys: list[BundledKey] | None = None
    """None when masked."""
    templates: dict[str, str] = Field(default_factory=dict)
    key_id: str
    signature: Base64

    @classmethod
    def of(cls, stored: StoredStream, now: datetime, signer: Signer) -> Self:
        """A broken chain is bundled as it is: the damage is evidence too."""
        keys = [BundledKey(seq=seq, key=key) for seq, key in stored.keys_at_hand().items()]
        unsigned = cls(
            format="claimlog/bundle/1",
            stream=stored.stream,
            exported_at=now,
            events=[BundledEvent.model_validate(each, from_attributes=True) for each in stored.envelopes],
            data_keys=None if stored.data_keys is None else keys,
            templates=_templates_used(stored),
            key_id=signer.key_id,
            signature=b"",
        )
        return unsigned.model_copy(update={"signature": signer.sign(unsigned._statement())})

    def stored(self) -> StoredStream:
        envelopes = [Envelope(stream=self.stream, **dict(event)) for event in self.events]
        keys = None if self.data_keys is None else {each.seq: each.key for each in self.data_keys}
        return StoredStream(self.stream, envelopes, data_keys=keys, templates=self.templates)

    def verify(self, keys: PublicKeys, pins: list[Receipt]) -> Verdict:
        verdict = verify(self.stored(), keys, pins)
        if verdict.ok and not is_signed(self._statement(), self.key_id, self.signature, keys):
            return replace(verdict, reason="the bundle was cut or changed after its export", pinned_to=None)
        return verdict

    def _statement(self) -> Statement:
        """Without it, whoever holds a bundle could drop its last turns and still pass."""
        last = self.events[-1]
        return (
            self.format,
            self.stream,
            last.seq,
            last.hash.hex(),
            microseconds(self.exported_at),
            None if self.data_keys is None else sorted(each.seq for each in self.data_keys),
            self.templates,
        )


def _templates_used(stored: StoredStream) -> dict[str, str]:
    used: set[str] = set()
    with suppress(BrokenChain):
        for _, content in stored.opened():
            used.update(templates_in(content))
    return {digest: stored.templates[digest] for digest in sorted(used & stored.templates.keys())}
