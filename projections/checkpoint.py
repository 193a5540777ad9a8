"""A checkpoint: JSON Lines of each stream's latest receipt, in order, and a last line that signs them all."""

import hashlib
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Literal

import rfc8785
from pydantic import AwareDatetime

from projections.envelope import microseconds
from projections.portable import Base64, Portable, PortableReceipt
from projections.signing import PublicKeys, Receipt, Signer, Statement, is_signed

_FORMAT: Literal["claimlog/checkpoint/1"] = "claimlog/checkpoint/1"


class _LastLine(Portable):
    format: Literal["claimlog/checkpoint/1"]
    created_at: AwareDatetime
    key_id: str
    signature: Base64


class Checkpoint:
    """It keeps only a running digest, so that any number of streams takes the same memory."""

    def __init__(self) -> None:
        self.streams = 0
        self._digest = hashlib.sha256()

    def add(self, head: Receipt) -> None:
        self.streams += 1
        self._digest.update(rfc8785.dumps([head.stream, head.seq, head.hash.hex()]))

    def last_line(self, now: datetime, signer: Signer) -> str:
        signature = signer.sign(self.statement(now))
        return _LastLine(format=_FORMAT, created_at=now, key_id=signer.key_id, signature=signature).text()

    def statement(self, created_at: datetime) -> Statement:
        return _FORMAT, microseconds(created_at), self._digest.hexdigest()


def read_checkpoint(lines: Iterable[str], keys: PublicKeys) -> Iterator[Receipt]:
    """Raises ValueError unless it is whole and signed, which is known only once it is read to its end."""
    checkpoint = Checkpoint()
    last = None
    for number, line in enumerate(lines, 1):
        if not (line := line.strip().strip("\x1a")):
            continue
        try:
            if last is not None:
                raise ValueError("it comes after the line that signs the checkpoint")
            if '"createdAt"' in line:
                last = _LastLine.parse(line)
                continue
            head = PortableReceipt.parse(line).receipt()
            checkpoint.add(head)
        except ValueError as error:
            raise ValueError(f"line {number}: {error}") from None
        yield head
    if last is None:
        raise ValueError("its last line, which signs it, is missing")
    if not is_signed(checkpoint.statement(last.created_at), last.key_id, last.signature, keys):
        raise ValueError("it was edited, or signed by another key")
