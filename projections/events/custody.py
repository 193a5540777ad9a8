"""Legal holds, and orders to erase. They seal nothing, so they read the same after an erasure."""

from typing import Literal

from projections.events.session import ClientWrite

Ground = Literal["request", "age", "restore"]


class HoldPlaced(ClientWrite):
    type = "hold_placed"


class HoldLifted(ClientWrite):
    type = "hold_lifted"


class ErasureOrdered(ClientWrite):
    """Why the session is erased. `session_erased` follows it in the same append."""

    type = "erasure_ordered"

    ground: Ground
