"""Copies a frozen state with a few fields changed, which a fold does several times for each event."""

from typing import TYPE_CHECKING

__all__ = ["replace"]

if TYPE_CHECKING:
    # mypy checks the names and types of the changes for this one only.
    from dataclasses import replace
else:

    def replace(state, /, **changes):
        """For a dataclass with no slots and no `__post_init__`. The standard one sets each field anew."""
        copy = object.__new__(type(state))
        object.__setattr__(copy, "__dict__", state.__dict__ | changes)
        return copy
