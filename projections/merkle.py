"""Merkle trees as RFC 9162 hashes them: one root vouches for many leaves, and a path for one of them."""

import hashlib
from collections.abc import Sequence


class Tree:
    def __init__(self, leaves: Sequence[bytes]) -> None:
        """There is at least one leaf."""
        self._levels = [[_leaf_hash(leaf) for leaf in leaves]]
        while len(level := self._levels[-1]) > 1:
            parents = [_node_hash(left, right) for left, right in zip(level[::2], level[1::2], strict=False)]
            # A last node with no partner moves up as it is.
            self._levels.append(parents + level[2 * len(parents) :])
        self.root = level[0]

    def path(self, index: int) -> list[bytes]:
        partners = ((level, (index >> height) ^ 1) for height, level in enumerate(self._levels))
        return [level[partner] for level, partner in partners if partner < len(level)]


def root_from(leaf: bytes, index: int, size: int, path: Sequence[bytes]) -> bytes | None:
    """None if the path does not fit that place in a tree of that size."""
    if not 0 <= index < size:
        return None
    node, partners, last = _leaf_hash(leaf), list(reversed(path)), size - 1
    while last:
        if index % 2 or index < last:
            if not partners:
                return None
            node = _node_hash(partners.pop(), node) if index % 2 else _node_hash(node, partners.pop())
        index, last = index // 2, last // 2
    return None if partners else node


def _leaf_hash(leaf: bytes) -> bytes:
    return hashlib.sha256(b"\x00" + leaf).digest()


def _node_hash(left: bytes, right: bytes) -> bytes:
    return hashlib.sha256(b"\x01" + left + right).digest()
